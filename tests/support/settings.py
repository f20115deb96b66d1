"""Options under which the same query must give the same rows."""

SPREAD = {"min_partition_rows": 1}
VARIED = [
    {"target_partitions": 1},
    {**SPREAD, "target_partitions": 3},
    {**SPREAD, "target_partitions": 8, "broadcast_join_rows": 0},
    {**SPREAD, "target_partitions": 5, "partitions_per_task": 2, "partial_reduce": "on"},
    {
        **SPREAD,
        "target_partitions": 2,
        "prefer_sort_aggregate": True,
        "prefer_sort_merge_join": True,
        "push_down_local_sort_through_reducers": True,
    },
]
