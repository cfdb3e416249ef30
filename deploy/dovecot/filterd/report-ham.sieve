require ["vnd.dovecot.pipe", "copy", "imapsieve", "environment", "variables", "special-use"];

# Deleting spam, or filing it in another spam folder, is no rescue.
if environment :matches "imap.mailbox" "*" {
  set "target" "${1}";
}
if anyof (
  specialuse_exists "${target}" "\\Trash",
  specialuse_exists "${target}" "\\Junk",
  string :matches "${target}" ["*Trash*", "*Deleted*", "*Junk*", "*Spam*"]
) {
  stop;
}

if environment :matches "imap.user" "*" {
  pipe :copy "report" ["ham", "${1}"];
}
