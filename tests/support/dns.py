"""A DNS server on loopback, and DKIM keys to publish on it."""

import base64
import socketserver
import threading

import dkim
import dns.message
import dns.rcode
import dns.rdatatype
import dns.rrset
import nacl.signing

SERVFAIL, SILENCE = "SERVFAIL", "SILENCE"


class DnsServer:
    """For a `with`. `records` maps (name, type) to a list of values, SERVFAIL or SILENCE; the rest is NXDOMAIN."""

    def __init__(self, records=None):
        self.records = dict(records or {})
        self.queries = []
        answer = self._answer

        class Handler(socketserver.BaseRequestHandler):
            def handle(self):
                packet, sock = self.request
                if reply := answer(dns.message.from_wire(packet)):
                    sock.sendto(reply.to_wire(max_size=65000), self.client_address)

        self._server = socketserver.UDPServer(("127.0.0.1", 0), Handler)
        self.address = f"127.0.0.1:{self._server.server_address[1]}"  # for dns.resolver in config.yaml

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def sign(self, message, domain, selector="test", **options):
        """Publish a key for the domain, and return the message signed with it."""
        key = nacl.signing.SigningKey(domain.encode().ljust(32, b".")[:32])
        public = base64.b64encode(bytes(key.verify_key)).decode()
        self.records[f"{selector}._domainkey.{domain}", "TXT"] = [f"v=DKIM1; k=ed25519; p={public}"]
        private = base64.b64encode(bytes(key))
        options = {"signature_algorithm": b"ed25519-sha256", **options}
        return dkim.sign(message, selector.encode(), domain.encode(), private, **options) + message

    def _answer(self, query):
        question = query.question[0]
        name, kind = question.name.to_text(omit_final_dot=True).lower(), dns.rdatatype.to_text(question.rdtype)
        self.queries.append((name, kind))
        values = self.records.get((name, kind))
        if values == SILENCE:
            return None
        reply = dns.message.make_response(query, recursion_available=True)
        if values in (None, SERVFAIL):
            reply.set_rcode(dns.rcode.SERVFAIL if values else dns.rcode.NXDOMAIN)
            return reply
        if kind == "TXT":
            values = [" ".join(f'"{text[at : at + 255]}"' for at in range(0, len(text), 255)) for text in values]
        reply.answer.append(dns.rrset.from_text_list(question.name, 300, "IN", kind, values))
        return reply
