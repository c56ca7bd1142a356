"""What each searcher does from one call to the next, seen from the objective's side."""

from itertools import pairwise

import numpy as np
import pytest

import metasearch as ms

WIDTH = 60
GAINS = np.random.default_rng(0).normal(size=WIDTH)
BEST = GAINS < 0


def path(searcher, loss=lambda mask: GAINS @ mask, width=WIDTH, **settings):
    """The masks that were scored, in order."""
    masks = []
    objective = ms.Function(lambda mask: masks.append(mask.copy()) or loss(mask), width)
    ms.search(objective, searcher, **{"budget": 600} | settings)
    return np.array(masks)


def wrong_bits(masks):
    return (masks != BEST).sum(axis=1)


def annealer(start, end):
    return ms.Anneal(start_temperature=start, end_temperature=end, reheat=0, focus=1)


def test_a_cold_annealer_refuses_what_a_hot_one_accepts():
    cold, hot = (wrong_bits(path(annealer(t, t)))[200:] for t in (1e-6, 100))
    assert cold.max() <= 2 and hot.mean() > WIDTH / 3


@pytest.mark.parametrize("temperature", [0.5, 1, 2])
def test_the_annealer_visits_subsets_as_boltzmann_says(temperature):
    """Every flip costs 1, so a bit is wrong with odds exp(-1 / temperature)."""
    searcher = annealer(temperature, temperature).model_copy(update={"swap_probability": 0.0})
    # A cost is remembered with its sign, so the median flip costs 1 while most bits are right.
    masks = path(searcher, lambda mask: mask.sum(), 200, budget=12_000, min_features=0)
    assert masks[3000:].mean() == pytest.approx(1 / (1 + np.exp(1 / temperature)), abs=0.02)


def test_the_annealer_cools_from_its_start_to_its_end():
    wrong = wrong_bits(path(annealer(10, 0.01), budget=3000))
    assert wrong[300:600].mean() > 4 * wrong[-300:].mean()


def test_the_hill_climber_steps_only_from_its_best():
    masks = path(ms.HillClimb(p_mutate=1e-9), budget=150)
    losses = masks @ GAINS
    for call in range(1, len(masks)):
        assert (masks[call] != masks[losses[:call].argmin()]).sum() == 1


@pytest.mark.parametrize("balance", [0, 0.5, 1])
def test_balance_sets_the_share_of_flips_that_drop(balance):
    start = np.arange(4000) < 400
    searcher = ms.HillClimb(p_mutate=1e-9, balance=balance)
    masks = path(searcher, lambda mask: (mask != start).sum(), 4000, start=start, budget=400)
    # A repeat is not scored, and the fewer drops repeat sooner.
    drops, adds = (masks.sum(axis=1) < 400).sum(), (masks.sum(axis=1) > 400).sum()
    drawn = -400 * np.log1p(-drops / 400), -3600 * np.log1p(-adds / 3600)
    assert drawn[0] / sum(drawn) == pytest.approx(0.1 + 0.4 * balance, abs=0.06)


@pytest.mark.parametrize("kind", [ms.HillClimb, ms.Genetic])
def test_focus_learns_to_leave_costly_bits_alone(kind):
    costly = np.arange(WIDTH) < WIDTH // 2
    weights = np.where(costly, 100.0, 0.01 * GAINS)

    def share_with_a_costly_bit(focus):
        masks = path(kind(focus=focus, unique=True), lambda mask: weights @ mask, budget=1500)
        return masks[700:, costly].any(axis=1).mean()

    assert share_with_a_costly_bit(5) < 0.6 * share_with_a_costly_bit(1)


@pytest.mark.parametrize("replacement", ["generational", "steady-state"])
def test_unique_children_keep_a_population_without_mutation_going(replacement):
    objective = ms.Function(lambda mask: GAINS @ mask, WIDTH)
    plain, unique = (
        ms.search(
            objective,
            ms.Genetic(mutation_probability=0, replacement=replacement, unique=unique),
            budget=2000,
        )
        for unique in (False, True)
    )
    assert plain.stop_reason == "stalled" and unique.calls == 2000
    assert unique.proposals < 1.1 * unique.calls and (unique.mask == BEST).all()


def test_a_steady_state_population_is_the_best_that_were_scored():
    searcher = ms.Genetic(population_size=10, replacement="steady-state", unique=True)
    masks = []
    objective = ms.Function(lambda mask: masks.append(mask.copy()) or GAINS @ mask, WIDTH)
    result = ms.search(objective, searcher, budget=100)
    for generation in range(8):
        born = sorted(masks[: 10 * (generation + 1)], key=lambda mask: GAINS @ mask)
        assert result.shares[generation] == pytest.approx(np.mean(born[:10], axis=0), abs=1e-6)


def test_larger_tournaments_select_harder():
    mild, hard = (
        wrong_bits(path(ms.Genetic(tournament_size=size, elitism=0, initial_density=0.5)))[-100:]
        for size in (1, 6)
    )
    assert hard.mean() < mild.mean() / 2


@pytest.mark.parametrize(("crossover", "cuts"), [("one-point", 1), ("two-point", 2)])
def test_children_are_their_parents_cut_and_joined(crossover, cuts):
    settings = {"mutation_probability": 0, "crossover_probability": 1, "initial_density": 0.5}
    searcher = ms.Genetic(population_size=8, crossover=crossover, elitism=0, **settings)
    masks = path(searcher, budget=11)

    def fewest_cuts(child):
        pairs = ((a, b) for a in masks[:8] for b in masks[:8] if (a != b).any())
        sides = ((child == a)[a != b] for a, b in pairs if ((child == a) | (child == b)).all())
        return min(np.count_nonzero(np.diff(side)) for side in sides)

    assert max(map(fewest_cuts, masks[8:])) == cuts


def test_the_annealer_first_tries_to_drop_each_feature_of_its_start():
    start = np.arange(WIDTH) % 3 == 0
    masks = path(ms.Anneal(), lambda mask: (mask != start).sum(), start=start)
    assert masks[1 : WIDTH + 1].sum(axis=1).tolist() == [19] * 20 + [21] * 40


def test_a_swap_takes_one_feature_out_and_one_in():
    searcher = annealer(1, 1).model_copy(update={"swap_probability": 1.0})
    assert set(path(searcher)[WIDTH + 1 :].sum(axis=1)) == {BEST.sum()}


def test_regrowing_prunes_the_least_important_features():
    rankings = []

    class Watched(ms.OLS):
        def _ranking(self, subset):
            scores, importances = super()._ranking(subset)
            rankings.append((subset >> np.arange(WIDTH) & 1 == 1, importances.copy()))
            return scores, importances

    searcher = ms.Anneal(restart_wait=1000)
    X = np.random.default_rng(1).normal(size=(200, WIDTH + 1))
    ms.search(Watched(X[:, 1:], X[:, :9].sum(axis=1)), searcher, budget=1500)
    steps = [(a, b, worth) for (a, worth), (b, _) in pairwise(rankings) if (b <= a).all()]
    assert len(steps) > len(rankings) / 3
    assert np.mean([b.sum() / a.sum() for a, b, _ in steps]) > 0.6
    assert sum(a.sum() > 12 for a, _, _ in steps) > len(steps) / 3
    assert np.mean([worth[a & ~b].max() <= worth[b].min() for a, b, worth in steps]) > 0.9


@pytest.mark.parametrize("patience", [0, 1, 3])
def test_forward_selection_takes_so_many_steps_past_its_best(patience):
    by_size = [9, 3, 2, 1, 6, 5, 4, 3, 2, 2, 2]
    masks = path(ms.Forward(patience=patience), lambda mask: by_size[mask.sum()], 10)
    assert masks.sum(axis=1).max() == 3 + 1 + patience


def test_a_first_searcher_that_stalls_hands_over():
    masks = path(ms.RandomSearch(), start=ms.Genetic(mutation_probability=0), budget=2000)
    assert len(masks) == 2000
