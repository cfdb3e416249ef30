"""The rule layer: a message and what is known go in, evidence and decisions come out."""

from filterd.rules.ruleset import RuleSet, load_rules

__all__ = ["RuleSet", "load_rules"]
