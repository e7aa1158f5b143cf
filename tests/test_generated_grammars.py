"""Generated grammars against stock Lark. For a wider search: python -m tests.test_generated_grammars FIRST COUNT"""

import itertools
import random
import re
import sys
from collections import Counter

import networkx as nx
from lark import Lark

import mgp_logic as mgp
from mgp_logic.languages.analysis import probabilities

# `{a}` and `{b}` are new words, `{s}` and `{t}` sorts, `{r}` and `{R}` a new rule and terminal, and `{w}` a weight.
# A word that ends in `too` is declared to be another spelling. Each form is an alternative and what it needs.
PLAIN = [
    ('"{a}" "(" {s} ")" -> {a}', ""),
    ('"{a}" "(" {s} "," {t} ")" -> {a}', ""),
    ('"(" {s} "{a}" {t} ")" -> {a}', ""),
    ('"{a}" "(" {s} ")" -> {a} | "{a}too" "[" {s} "]" -> {a}', ""),
    ('"{a}" "(" {s} ("," {t})? ")" -> {a}', ""),
    ('"(" {s} ")"', ""),
    ("{s}", ""),
    ("{r}", '{r}{w}: "{a}" "(" {s} ")"'),
    ("{r}", '?{r}{w}: "{a}" -> {a} | "{b}" "(" {s} ")" -> {b}'),
    ('"[" {r} "]"', '{r}{w}: "{a}" | "{b}" -> {b}'),
    ('{r}{{"{a}"}}', '!{r}{{x}}{w}: x "(" {s} ")"'),
    ("{R} -> {r}", '{R}: "{a}" | "{b}"'),
    ("{r}", "{r}{w}: /{a}[0-2]/"),
    ('"{a}" INT -> {a}', ""),
    ('"{a}" "<" SIGNED_FLOAT ">" -> {a}', ""),
    ("INT -> constant", ""),
    ("{R} -> input", '{R}: "{a}" | "{b}"'),
    ('"{a}" -> input', ""),
    ('"{{" {r} "}}"', '{r}{w}: "{a}" -> input | /{b}/ -> input'),
]
TRAPS = [
    ('"(" {s} ("{a}" | "{b}") {t} ")" -> {a}', ""),
    ('("{a}" | "{b}") -> {r}', ""),
    ('"{a}"? "{b}" -> {b}', ""),
    ('"{a}" "(" {s} ")"', ""),
    ('"|" {s} "|"', ""),
    ('"(" "-" {s} ")"', ""),
    ('"(" {s} ")" "!"', ""),
    ("{r}", '?{r}{w}: "|" {s} "|"'),
    ("{r}", '{r}{w}: "|" {s} "|"'),
    ("{r}", '?{r}{w}: "(" {s} ")"'),
    ("{a}", '{a}: "{a}" "(" {s} ")" | "{b}" "(" {s} ")"'),
    ("{r}", '!{r}: "{a}" "(" {s} ")" -> {r} | "{b}" "(" {s} ")" -> {r}'),
    ('{r}{{"{a}"}} | {r}{{"{b}"}}', '!{r}{{x}}: x "(" {s} ")"'),
    ('{r}{{"{a}"}} | {r}{{"{b}"}}', '{r}{{x}}: x "(" {s} ")" -> {r}'),
    ('{R} "(" {s} ")" -> {r}', '{R}: "{a}" | "{b}"'),
    ('_{r} "(" {s} ")" -> {r}', '_{r}: "{a}" | "{b}"'),
    ("{R} -> {a}", '{R}{w}: "{a}"'),
    ('"{a}" "(" {r} ")" -> {a}', '{r}{w}: "{b}"'),
    ("{r}", '?{r}: "[" {a} "]"\n{a}{w}: "{a}"'),
    ('"-" INT -> constant', ""),
    ('"-" "{a}" -> input', ""),
]
STARTS = ["?start: s0"] * 8 + [
    'start: "(" s0 ")"',
    'start: "exp" "(" s0 ")"',
    '?start: "-" s0',
    'start: s0 "!"',
]


def generated(generator):
    sorts, numbers = [f"s{n}" for n in range(generator.randint(1, 3))], itertools.count(10)
    lines = [generator.choice(STARTS), "%import common (INT, SIGNED_FLOAT)", '%ignore " "']
    for sort in sorts:
        forms = [('"{a}" -> {a}', ""), *generator.sample(PLAIN, generator.randint(1, 4))]
        forms += generator.sample(TRAPS, generator.random() < 0.3)
        alternatives = []
        for form in generator.sample(forms, len(forms)):
            names = {key: f"{key}{next(numbers)}" for key in "abrR"}
            names |= {key: generator.choice(sorts) for key in "st"}
            alternative, rule = (text.format(**names, w=generator.choice(["", ".3"])) for text in form)
            alternatives.append(alternative)
            lines.append(rule)
        lines.append(f"?{sort}: {' | '.join(alternatives)}")
    return "\n".join(lines)


def derived(stock, generator, rule="start", depth=4):
    """The words of a random text, from stock Lark's own rules."""
    options = [each for each in stock.rules if each.origin.name == rule]
    ending = [each for each in options if all(part.is_term for part in each.expansion)]
    for part in generator.choice(options if depth > 0 else ending or options).expansion:
        if not part.is_term:
            yield from derived(stock, generator, part.name, depth - 1)
        elif (pattern := stock.get_terminal(part.name).pattern).type == "str":
            yield pattern.value
        else:
            stems = [stem + end for stem in re.findall(r"[ab]\d\d", pattern.value) for end in ("", "0", "2")]
            texts = [text for text in (*stems, "3", "17", "-0.25") if re.fullmatch(pattern.to_regexp(), text)]
            yield generator.choice(texts)


def meaningful(text):
    return re.findall(r"[\w.]+|[-|!]", text.replace("too", ""))


def assert_reopens(language):
    saved = mgp.Language.from_text(language.to_lark())
    assert [each[:3] for each in saved.productions] == [each[:3] for each in language.productions]
    assert (saved.constants, saved.inputs) == (language.constants, language.inputs)
    trees = language.sample(8, seed=1, depth=3)
    assert saved.sample(8, seed=1, depth=3) == trees
    assert [saved.parse(language.format(tree)) for tree in trees] == trees


def check(seed):
    generator = random.Random(seed)
    text = generated(generator)
    try:
        language = mgp.Language.from_text(text)
    except mgp.InputError as error:
        return "refused" if re.search(r"line \d+: (rule|terminal) '", str(error)) else f"vague: {error}"
    stock = Lark(text)
    try:
        for tree in language.sample(6, seed=seed, depth=3):
            stock.parse(language.format(tree))
            assert language.parse(language.format(tree)) == tree
        # If every word comes back, two texts that differ in their words cannot have one tree.
        for _ in range(12):
            written = " ".join(derived(stock, generator))
            assert meaningful(language.format(language.parse(written))) == meaningful(written)
    except mgp.InputError as error:
        return "ambiguous" if "ambiguous" in str(error) else f"unread: {error}"
    uses = nx.DiGraph((rule.origin.name, part.name) for rule in stock.rules for part in rule.expansion)
    reached = {name.partition("{")[0] for name in nx.descendants(uses, "start")}
    for weight in re.finditer(r"(\w+)(\{x\})?\.3:", text):
        if weight[1] in reached:
            heavier = mgp.Language.from_text(f"{text[: weight.end() - 2]}7{text[weight.end() - 1 :]}")
            assert probabilities(heavier) != probabilities(language)
    assert_reopens(language)
    assert_reopens(language.reweighted({generator.choice(language.symbols).name: 1 / 3}))
    return "read"


def test_generated_grammars_are_read_as_written_or_refused():
    verdicts = Counter(map(check, range(60)))
    assert set(verdicts) <= {"read", "refused", "ambiguous"}
    assert min(verdicts["read"], verdicts["refused"]) >= 15


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    verdicts = Counter()
    for seed in range(first, first + count):
        try:
            verdicts[check(seed)] += 1
        except Exception as error:
            print(f"seed {seed}: {error!r}\n{generated(random.Random(seed))}\n")
    print(verdicts)
