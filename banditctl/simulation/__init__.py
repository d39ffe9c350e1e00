"""Playing games: the loop, outcomes in transit, mergeable statistics, and exact evaluation."""
