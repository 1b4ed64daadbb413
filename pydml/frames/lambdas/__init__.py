"""The Java lambdas of map(): parsed, type-checked and evaluated here, and never run as Java or Python source."""
