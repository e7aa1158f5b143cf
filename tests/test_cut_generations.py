"""Runs that a time limit ends within a generation are repeated exactly by a limit that is counted.

Boolean problems are in `test_checkpoints`, and tables in `test_verdicts`.
"""

import mgp_logic as mgp

EXAMPLES = {"Ada Lovelace": "q7", "Alan Turing": "Tz", "Euclid": "0k", "Emmy Noether": "ww3"}


def cut_run(monkeypatch, problem, **options):
    """A run that is cut after the first batch of its fourth generation, in which each fitness call takes a second."""
    runs = []
    calls = []

    def watch(run):
        runs.append(run)
        if run.generation == 3:
            calls.append(run.fitness_calls)

    def clocks():
        seconds = runs[0].fitness_calls - calls[0] if calls else 0
        return float(seconds), 0.0

    with monkeypatch.context() as patch:
        patch.setattr("mgp_logic.evolution.loop.run.search_clocks", clocks)
        patch.setattr("mgp_logic.evolution.loop.run.SLOW_GENERATION", 0)
        result = mgp.evolve(problem, time_limit=0.5, callback=watch, **options)
    assert (result.stop_reason, runs[0].is_mid_generation) == ("time_limit", True)
    return result


def found(result):
    data = result.to_data()
    return data["formulas"], data["details"], result.errors, result.fitness_calls


def test_generations_replays_a_synthesis(monkeypatch):
    monkeypatch.setattr(mgp.Evaluator, "batch", 1)
    constraints = "".join(f'(constraint (= (f "{name}") "{code}"))' for name, code in EXAMPLES.items())
    grammar = '((S String (name " " (str.++ S S) (str.at S I))) (I Int (0 1 (+ I I))))'
    problem = mgp.Synthesis(
        f"(set-logic SLIA) (synth-fun f ((name String)) String {grammar}) {constraints} (check-synth)"
    )
    options = {"seed": 1, "population": 20}
    cut = cut_run(monkeypatch, problem, **options)
    replayed = mgp.evolve(problem, generations=cut.generations, **options)
    assert cut.generations == 3
    assert (found(cut), cut.offspring) == (found(replayed), replayed.offspring)


def test_fitness_calls_replays_a_python_fitness(monkeypatch):
    scored = []

    def fitness(trees):
        scored.extend(trees)
        return [abs(tree.size - 200) for tree in trees]

    problem = mgp.CustomProblem("boolean", fitness, inputs=["a", "b"], batch=3, noisy=False)
    options = {"seed": 1, "population": 20}
    cut = cut_run(monkeypatch, problem, **options)
    first_scored = scored.copy()
    scored.clear()
    replayed = mgp.evolve(problem, fitness_calls=cut.fitness_calls, **options)
    assert found(cut) == found(replayed)
    assert scored == first_scored


def test_fitness_calls_replays_a_proof_search(monkeypatch):
    problem = mgp.proof_problem(["p -> p", "~~p -> p", "((p -> q) -> p) -> p"])
    cut = cut_run(monkeypatch, problem, seed=1)
    replayed = mgp.evolve(problem, fitness_calls=cut.fitness_calls, seed=1)
    assert found(cut) == found(replayed)
