"""The end of a training: the challenger is tested, and becomes a result."""

import statistics
from collections import Counter
from typing import Any, NamedTuple

from mgp_logic.evolution.setups.graph import Graph, budget_of
from mgp_logic.evolution.setups.nodes import FixedOperators
from mgp_logic.languages.language import Language
from mgp_logic.operators.rule_display import legend_for, own_syntax
from mgp_logic.problems.protocols import FormatsOperators
from mgp_logic.studies.training.assessment import Gain, PairedComparison, objection, pooled
from mgp_logic.studies.training.findings import Challenger, Learned, Solved
from mgp_logic.studies.training.held_out import Ablations, HeldOutTest
from mgp_logic.studies.training.portfolios import Portfolio
from mgp_logic.studies.training.results import Training
from mgp_logic.studies.training.starting_setup import NamedOperator
from mgp_logic.studies.training.storage import TrainingState
from mgp_logic.studies.training.trial_pool import TrialPool
from mgp_logic.studies.training.writing import FileTexts, grammar_file, rule_file


class _Verdict(NamedTuple):
    portfolio: Portfolio | None
    tested: list[PairedComparison]
    trained_on: list[PairedComparison]
    objection: str | None


def _verdict_on(portfolio: Portfolio, test: HeldOutTest) -> _Verdict:
    tested = test.deciding(portfolio)
    gain = pooled(tested)
    # The lower end is NaN after one run, which leaves the question open too.
    is_promising = gain.gain > 1 and not gain.low > 1
    if is_promising:
        tested = test.deciding(portfolio)
    trained_on = test.trained_on(portfolio, tested)
    return _Verdict(portfolio, tested, trained_on, objection(tested, trained_on))


class Conclusion:
    """`texts` has the files of the challenger, once `training` has been called."""

    def __init__(self, pool: TrialPool, state: TrainingState, founder: Portfolio, can_resume: bool):
        self.can_resume = can_resume
        self.founder = founder
        self.pool = pool
        self.state = state
        self.start = pool.runner.start
        self.lessons = pool.runner.learner(state.search.examples()).lessons
        self.tested_templates = {entry.template for entry in self.lessons.library}
        self.names = state.problem_set.names
        self.texts = FileTexts()
        # Tests must not change what a resumed training starts from.
        self.led_to = {template: set(problems) for template, problems in state.search.led_to.items()}

    def training(self) -> Training:
        state = self.state
        test = HeldOutTest(self.pool, state, self.lessons, self.can_resume)
        portfolio, tested, trained_on, reason = self._verdict(test)
        challenger = None
        added = 0
        if portfolio:
            self._note_ancestors(tested)
            ablations = Ablations()
            if not reason:
                if state.problem_set.learns_from_all and portfolio.uses_lessons:
                    self.lessons, added = test.with_held_out(portfolio)
                ablations = test.ablations(portfolio, tested)
            challenger = self._challenger(portfolio, ablations)
        if challenger and not reason:
            setup = challenger.setup
        else:
            setup = self._for_goal(state.graph.copy())
        return Training(
            setup=setup,
            challenger=challenger,
            reason=reason,
            solutions=self._solutions(),
            solved=self._solved(added),
            gains=[each.gain for each in (*trained_on, *tested)],
            held_out=pooled(tested),
            plan=state.plan,
            method=state.method.name,
            generations=state.search.generation,
            cost=self.pool.cost,
            cpu_seconds=self.pool.cpu_seconds,
            run_length=statistics.median([each.cap for each in state.search.instances] or [0.0]),
            out=state.out,
        )

    def _note_ancestors(self, tested: list[PairedComparison]) -> None:
        for comparison in tested:
            for outcome in comparison.paired.after:
                for template in outcome.ancestors:
                    self.led_to.setdefault(template, set()).add(comparison.paired.problem)

    def _verdict(self, test: HeldOutTest) -> _Verdict:
        """The best of the races is tested, and if it fails, so is the plain use of the lessons.

        Races can favour what only suits the problems that they were held on.
        """
        leaders = [each.given(self.lessons) for each in self.state.search.leaders if each]
        best = next((each for each in leaders if each.changes_anything), None)
        if best is None:
            tested = test.deciding(None)
            return _Verdict(
                None, tested, test.trained_on(None, tested), "Nothing was found to challenge it with"
            )
        verdicts = []
        for portfolio in dict.fromkeys([best, self.founder.given(self.lessons)]):
            deserves_second_test = portfolio.uses_lessons and test.has_time
            if portfolio == best or deserves_second_test:
                verdict = _verdict_on(portfolio, test)
                if not verdict.objection:
                    return verdict
                verdicts.append(verdict)
        return max(verdicts, key=lambda verdict: pooled(verdict.tested).gain)

    def _for_goal(self, setup: Graph) -> Graph:
        if self.state.plan.goal == "speed" and not budget_of(setup).ends_once_solved:
            setup.graph["budget"] = budget_of(setup).replace(stop="first")
        return setup

    def _challenger(self, portfolio: Portfolio, ablations: Ablations) -> Challenger:
        start = self.start
        named = start.named(portfolio, self.lessons)
        total = sum(each.weight for each in named)
        gains = iter(ablations.operators)
        learned = []
        for each in named:
            if each.entry:
                without = ablations.library
            else:
                without = next(gains, None)
            learned.append(self._learned(each, each.weight / total, without))
        legend = legend_for([each.rule for each in named if each.rule])
        bias = None
        bias_language = None
        if portfolio.bias and self.lessons.bias:
            bias = self.lessons.bias
            bias_language = Language.from_text(bias, "bias")
        self.texts = FileTexts(bias=bias)
        node = None
        if named:
            places = start.placing.weights
            self.texts = FileTexts(
                grammar_file(named, places), rule_file(named, learned, legend, places), bias
            )
            rules: list[Any] = [start.rules, self.texts.rules]
            node = FixedOperators(start.name, grammar=self.texts.grammar, rules=rules, optional=True)
        settings = {
            key: getattr(portfolio, key) for key in ("population", "standard", "evenly", "from_leaves")
        }
        if not named:
            del settings["standard"]
        return Challenger(
            self._for_goal(start.setup_with(node, portfolio, self.lessons)),
            learned,
            {each.name: each.weight for each in named},
            {key: value for key, value in settings.items() if value},
            bias_language,
            ablations.bias,
            legend,
        )

    def _learned(self, named: NamedOperator, share: float, without: Gain | None) -> Learned:
        problems = self.state.problems
        if named.rule is None or named.template is None:
            text = str(named.body)
            if isinstance(problems[-1], FormatsOperators):
                text = problems[-1].format_operator(named.body)
            return Learned(named.name, text, None, share, without)
        shown_in = self.pool.runner.labels.problem_for(named.template)
        if shown_in is None:
            shown_in = -1
        text = own_syntax(named.rule, problems[shown_in])
        if named.entry is None:
            return Learned(named.name, text, named.place, share, without)
        sources = [self.names[each] for each in named.entry.sources]
        led_to = None
        if named.template in self.tested_templates:
            led_to = [self.names[each] for each in sorted(self.led_to.get(named.template, ()))]
        return Learned(named.name, text, None, share, without, sources, led_to)

    def _solutions(self) -> dict[str, str | dict[str, str]]:
        texts: dict[str, str | dict[str, str]] = {}
        for number, solutions in sorted(self.state.search.solutions.items()):
            problem = self.state.problems[number]
            formulas = {problem.outputs[each.output]: problem.format(each.tree) for each in solutions}
            if len(problem.outputs) > 1:
                texts[self.names[number]] = formulas
            else:
                texts[self.names[number]] = formulas[problem.outputs[0]]
        return texts

    def _solved(self, added: int) -> Solved:
        passes = Counter(min(each, 2) for each in self.state.search.solved_in.values())
        if added:
            unused = 0
        else:
            unused = len({each.problem for each in self.state.search.withheld})
        return Solved(self.state.trained_count, passes[0], passes[1], passes[2], added, unused)
