"""The schema of config.yaml and its loader."""

from filterd.config.load import ConfigError, find_config, load_config, parse_config
from filterd.config.schema import Config

__all__ = ["Config", "ConfigError", "find_config", "load_config", "parse_config"]
