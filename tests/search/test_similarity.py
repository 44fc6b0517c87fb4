import numpy as np

from pipeline.search.similarity import loose_groups, tf_idf, tight_groups, unit


def test_a_rare_term_counts_for_more_and_each_text_has_length_one():
    values = tf_idf(np.array([0, 0, 2]), np.ones(3, np.float32), np.array([1, 9, 0]), total=10)
    assert values[0] > values[1] > 0
    assert np.allclose([values[:2] @ values[:2], values[2]], 1)


def test_a_zero_row_stays_zero():
    assert np.allclose(unit(np.array([[3, 4], [0, 0]], np.float32)), [[0.6, 0.8], [0, 0]])


def test_rows_that_are_only_like_a_third_make_a_loose_group_and_no_tight_one():
    rows = unit(np.array([[1, 0, 0], [0, 1, 0], [3, 2, 0], [0, 0, 1]], np.float32))
    assert list(loose_groups(rows @ rows.T, 0.5, 3)) == [[2, 0, 1]]
    assert tight_groups(rows @ rows.T, 0.5, 3) == []
    assert tight_groups(rows @ rows.T, 0.5, 2) == [[0, 2]]


def test_no_rows_make_no_group():
    assert tight_groups(np.zeros((0, 0)), 0.5, 2) == list(loose_groups(np.zeros((0, 0)), 0.5, 2)) == []
