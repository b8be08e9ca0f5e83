"""How the values of a statistic become one figure for a summary."""

from enum import IntEnum


class Aggregation(IntEnum):
    """The numbers are those of Unity's `StatAggregationMethod`, and travel on the wire."""

    AVERAGE = 0
    MOST_RECENT = 1
    SUM = 2
    HISTOGRAM = 3
