"""The rule layer: a message and what is known go in, evidence and decisions come out."""

from filterd.rules.ruleset import RuleSet, load_rules
from filterd.rules.templates import RULE_FILE_TEMPLATES

__all__ = ["RULE_FILE_TEMPLATES", "RuleSet", "load_rules"]
