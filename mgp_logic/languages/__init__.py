"""From a Lark file to a weighted tree grammar: parse, print, sample, membership, analysis."""
