"""Compares two ways to group the same things, from the sizes of the groups."""

from learners.data.ragged import Array


def pair_count(sizes: Array) -> float:
    """The pairs of things that share a group."""
    return float((sizes * (sizes - 1.0)).sum() / 2)


def adjusted_rand(gold_sizes: Array, found_sizes: Array, joint_sizes: Array) -> float:
    """`joint_sizes` are those of the overlaps of a gold group with a found one."""
    hits, gold_pairs, found_pairs = pair_count(joint_sizes), pair_count(gold_sizes), pair_count(found_sizes)
    hits_by_chance = gold_pairs * found_pairs / max(pair_count(gold_sizes.sum(keepdims=True)), 1)
    mean_pairs = (gold_pairs + found_pairs) / 2
    return (hits - hits_by_chance) / (mean_pairs - hits_by_chance) if mean_pairs > hits_by_chance else 1.0
