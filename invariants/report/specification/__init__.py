"""The specification as Markdown pages, generated from the clauses and from what they found."""
