# filterd's settings. Every key is optional, and the values shown are the defaults.
# Relative paths start at this file's folder. `filterd config check` validates the file; SIGHUP reloads it.

# Where mail comes in: smtp://, lmtp://, milter:// or spamd://, each also with +unix for a socket file.
listeners:
  - url: smtp://127.0.0.1:10025
  # Users' outgoing mail is relayed unmarked, and feeds the whitelist:
  # - url: smtp://127.0.0.1:10027
  #   role: outbound
  #   next_hop: smtp://127.0.0.1:10028

# Where it goes on: an SMTP or LMTP URL, or a Maildir, which files spam under .Junk.
next_hop: maildir:state/Maildir

# The recipient domains served. While this is empty, only trusted_networks may send.
domains: []
trusted_networks: [127.0.0.0/8, "::1"]

# /metrics, /healthz, /readyz, the console and the API.
http: 127.0.0.1:9825

state_dir: state
# SQLite in state_dir, or postgresql://USER@HOST/NAME for several nodes.
database: null

# A folder of your own domain lists and rules, which add to the shipped ones.
rules_dir: null

# One process for each core, up to four, or a number.
workers: auto
max_message_size: 100MiB

# Whose Authentication-Results headers to believe.
authserv_ids: []
# Domains of lists and forwarding services that you trust, whose proof or ARC seal excuses a DMARC failure.
forwarders: []
# Names that outsiders must not take, beside those learned from sent mail.
people: []

# The score from which each action applies. At 5, flagging is the cheaper mistake; 10 is near certainty.
actions:
  tag: 5
  divert: null
  divert_to: quarantine # or an address
  reject: null
  subject_tag: null # such as "[SPAM]"; changing the subject breaks DKIM signatures

# Other actions, or another next hop, for a recipient's domain or address.
policies:
  # sales.example.org:
  #   actions: {tag: 7}
  #   next_hop: smtp://10.0.0.5:25

# Each user gets a list of their held mail. With http and url, it links to pages where they release it themselves.
digest:
  every: 1d # null means never
  hour: 7
  contact: null # whom to ask; by default postmaster@ the user's domain
  http: null # such as 127.0.0.1:9826
  url: null # such as https://mail.example.org/held/

# The mail that users send: the score from which it is spam, from which it is held, and each account's limit.
outgoing:
  spam: 5
  hold: null
  recipients_per_hour: null

# With a resolver, such as 127.0.0.1 or system, filterd verifies SPF, DKIM and DMARC. Without one, it looks nothing up.
dns:
  resolver: null

# Retrain this often, and sooner after much new feedback. null means never.
retrain_every: 1d

retention:
  feedback: 730d
  senders: 365d
  quarantine: 30d
  history: 14d
  delivered: 90d # a sample of delivered mail, as hashes alone

# docs/configuration.md lists every key, including those for TLS, limits, block lists, IMAP and the model.
