"""An SMTP server that prints each mail as a line of JSON: mail_server.py ADDRESS PORT [CERTIFICATE]

With a certificate it wants STARTTLS, and the user "me" with the password "open sesame". It refuses
nobody@example.com for good, and puts off a mail about "busy" the first time.
"""
import email
import email.policy
import importlib
import json
import signal
import ssl
import sys
from typing import Any

# Debian's package has no types, and only Debian's Python finds it.
controller = importlib.import_module("aiosmtpd.controller")
smtp = importlib.import_module("aiosmtpd.smtp")


class Handler:
    put_off = False

    async def handle_DATA(self, _server: Any, _session: Any, envelope: Any) -> str:
        mail: Any = email.message_from_bytes(envelope.content, policy=email.policy.default)
        if "nobody@example.com" in envelope.rcpt_tos:
            return "550 no such user"
        if "busy" in mail["Subject"] and not self.put_off:
            self.put_off = True
            return "451 try later"
        print(json.dumps({"to": envelope.rcpt_tos, "headers": mail.keys(),
                          "subject": mail["Subject"], "body": mail.get_content()}), flush=True)
        return "250 taken"


def log_in(_server: Any, _session: Any, _envelope: Any, _mechanism: str, given: Any) -> Any:
    known = (given.login, given.password) == (b"me", b"open sesame")
    return smtp.AuthResult(success=known, handled=False)


def main(address: str, port: str, certificate: str = "") -> None:
    guards: dict[str, Any] = {}
    if certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate)
        guards = {"tls_context": context, "require_starttls": True, "auth_required": True,
                  "authenticator": log_in}
    controller.Controller(Handler(), hostname=address, port=int(port), server_hostname="test",
                          ready_timeout=60, **guards).start()
    signal.pause()


if __name__ == "__main__":
    main(*sys.argv[1:])
