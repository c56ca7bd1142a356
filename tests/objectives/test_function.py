import pytest

import metasearch as ms


@pytest.mark.parametrize("direction, best", [("minimize", ["b"]), ("maximize", ["a", "c"])])
def test_a_function_is_searched_in_its_own_direction(direction, best):
    objective = ms.Function(lambda mask: mask @ [1, -2, 3], 3, direction, feature_names="abc")
    assert ms.search(objective).features == best


def test_only_a_named_function_is_cached(tmp_path):
    with pytest.raises(ms.MetasearchError, match="name"):
        ms.search(ms.Function(sum, 3), cache=tmp_path / "scores.db")


@pytest.mark.parametrize(
    "change, message",
    [
        ({"fn": 3}, "something to call"),
        ({"n_features": 0}, "at least 1"),
        ({"direction": "maximise"}, "Did you mean 'maximize'"),
        ({"feature_names": ["a", "a"]}, "2 different names"),
    ],
)
def test_mistakes_are_named(change, message):
    with pytest.raises(ms.MetasearchError, match=message):
        ms.Function(**{"fn": sum, "n_features": 2} | change)


def test_a_proof_stands_if_the_function_refuses_to_score_a_subset_again():
    seen = set()

    def once(mask):
        assert mask.tobytes() not in seen, "scored already"
        seen.add(mask.tobytes())
        return float(mask @ [3, -1, 4])

    best = ms.exhaustive(ms.Function(once, 3))
    assert best.proven and best.features == ["x1"]
