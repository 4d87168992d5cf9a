"""The built-in analyser: sentences, words, tags, lemmas and trees from plain text."""
