"""From a syntax tree to checked IR, and the facts about it that later passes need."""
