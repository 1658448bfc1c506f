"""Gene ids, gene sets and what is known of genes."""
