"""The empty rule files that a new site starts with."""

RULE_FILE_TEMPLATES = {
    "spam-domains.txt": """\
# Known spam domains, one a line or in hosts format. Subdomains are included; a whole address works too.
# Mail from one of them is spam, and a link to one is strong evidence. Edits take effect without a restart.
""",
    "allowed-senders.txt": """\
# Domains and addresses whose mail is never spam, one a line. Subdomains are included.
# An entry counts only when DKIM or SPF proves the sender, so set authserv_ids or dns.resolver.
""",
    "local.yaml": """\
# Your own rules. Patterns are RE2 and ignore letter case. `filterd config check` tests this file.
#
# GIFT_CARD_REQUEST:
#   header: {Subject: 'urgent|quick favou?r'}
#   body: 'gift ?cards?'
#   points: 3          # or `decide: spam`, or `decide: ham`
#   log_only: true     # list it in the verdict without changing the score
#
# DECEPTIVE_LINK:      # a shipped rule can be given other points, or switched off
#   enabled: false
""",
}
