"""Published markers and plain learners. Each file registers its own."""
