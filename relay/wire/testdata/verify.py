"""Receivers of four formats, written from the formats' manuals and not from the Go code.

Reads a JSON list of deliveries and prints, for each, what a receiver would
take from it ("ID TYPE"), or "refused".
"""
import base64, hashlib, hmac, json, re, sys, time


def mac(secret, signed):
    return hmac.new(secret.encode(), signed, hashlib.sha256).hexdigest()


def fresh(timestamp):
    return abs(time.time() - int(timestamp)) <= 300


def payezz(headers, raw, secret):
    timestamp, event = headers["payezz-timestamp"], json.loads(raw)
    assert list(event) == ["id", "type", "created_at", "data"]
    assert headers["payezz-event-id"] == event["id"] and headers["payezz-api-version"] == "2026-09-01"
    if fresh(timestamp) and headers["payezz-signature"] == "v1=" + mac(secret, timestamp.encode() + b"." + raw):
        return event["id"], event["type"]


def bezhas(headers, raw, secret):
    if headers["x-bezhas-signature"] == "sha256=" + mac(secret, raw):
        return headers["x-bezhas-delivery"], headers["x-bezhas-event"]


def vexpay(headers, raw, secret):
    pairs = [item.split("=") for item in headers["vexpay-signature"].split(",")]
    timestamp, event = dict(pairs)["t"], json.loads(raw)
    assert set(event) == {"event", "data", "timestamp"}
    if fresh(timestamp) and ["v1", mac(secret, f"{timestamp}.{raw.decode()}".encode())] in pairs:
        return headers["vexpay-event-id"], event["event"]


def payzor(headers, raw, secret):
    # Its receivers read the two items by position, so there may be no third.
    timestamp, signature = re.fullmatch(r"t=(\d+),v1=([0-9a-f]{64})", headers["x-payzor-signature"]).groups()
    event = json.loads(raw)
    assert set(event) == {"id", "type", "createdAt", "data"} and headers["x-payzor-event"] == event["type"]
    if signature == mac(secret, timestamp.encode() + b"." + raw):
        return event["id"], event["type"]


for delivery in json.load(sys.stdin):
    headers = {name.lower(): value for name, (value,) in delivery["Header"].items()}
    assert headers["content-type"] == "application/json"
    taken = globals()[delivery["Format"]](headers, base64.b64decode(delivery["Body"]), delivery["Secret"])
    print(" ".join(taken) if taken else "refused")
