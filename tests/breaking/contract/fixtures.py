"""Contracts and schemas for the tests to edit."""

import json

MAIN = ".git#branch=main"
FINANCE, FLEET, LAKE = "finance (#finance)", "fleet (fleet@example.com)", "lake"

# With one of nearly every term. `finance` reads the fare, `fleet` the stops, and `lake` everything.
RIDES = """\
apiVersion: v3.1.0
kind: DataContract
id: rides
version: 1.2.3
status: active
tags: [mobility, core]
team: {name: dispatch}
support: [{channel: "#dispatch"}]
customProperties:
  - property: consumers
    value:
      - {team: finance, contact: "#finance", codeowner: "@example/finance", reads: [ride_id, fare]}
      - {team: fleet, contact: fleet@example.com, codeowner: "@example/fleet", reads: [state, stops.zone]}
      - {team: lake}
  - {property: changePolicy, value: {deprecationWindow: 4w, compatibility: full}}
slaProperties:
  - {property: latency, value: 2, unit: h, element: rides.ended_at}
  - {property: frequency, value: 10, unit: m}
  - {property: retention, value: 7, unit: d}
  - {property: availability, value: 99.9, unit: percent}
  - {property: endOfSupport, value: "2033-01-01"}
schema:
  - name: rides
    dataGranularityDescription: One record for each ride.
    customProperties:
      - property: stream
        value: {mode: enforce, eventTime: ended_at, maxLateness: 1d, deletes: none, history: immutable}
    properties:
      - {name: ride_id, logicalType: string, required: true, primaryKey: true}
      - name: state
        logicalType: string
        quality: [{metric: invalidValues, arguments: {validValues: [done, cancelled]}, mustBe: 0}]
      - name: vehicle
        logicalType: string
        customProperties: [{property: openEnum, value: true}]
        quality: [{metric: invalidValues, arguments: {validValues: [car, van]}, mustBe: 0}]
      - {name: ended_at, logicalType: timestamp, logicalTypeOptions: {defaultTimezone: UTC}}
      - {name: base, logicalType: number, logicalTypeOptions: {minimum: 1, maximum: 500}}
      - {name: tip, logicalType: number, description: As given in the app.}
      - name: fare
        logicalType: number
        required: true
        transformLogic: base + tip
        customProperties:
          - {property: definition, value: What the rider paid.}
          - {property: unit, value: euros}
          - {property: derivation, value: base + tip}
      - name: stops
        logicalType: array
        items:
          logicalType: object
          properties:
            - {name: zone, logicalType: string, logicalTypeOptions: {pattern: "^Z"}}
            - {name: wait, logicalType: integer}
    quality:
      - {id: paid, type: custom, engine: cel, implementation: 'state != "done" || fare > 0'}
      - {id: brief, type: custom, engine: cel, severity: warning, implementation: 'stops.all(s, s.wait < 9)'}
      - {id: sums, type: sql, query: "SELECT count(*) FROM {object} WHERE state = 'x'", mustBeLessThan: 5}
      - id: usual_fare
        type: custom
        engine: gateway
        implementation: {check: quantile, field: fare, q: 0.5, baseline: 14, band: 20%}
      - {id: busy, type: custom, engine: gateway, implementation: {check: volume, min: 100, window: 1h}}
      - id: signed
        type: custom
        engine: gateway
        implementation: {check: golden, file: golden.csv, key: [ride_id]}
"""
GOLDEN = "ride_id,fare\nr-1,12.50\nr-2,8\n"

SMALL = """\
apiVersion: v3.1.0
kind: DataContract
id: rides
version: 1.2.3
status: active
team: {name: dispatch}
customProperties:
  - property: consumers
    value:
      - {team: finance, contact: "#finance", codeowner: "@example/finance", reads: [fare]}
      - {team: fleet, contact: fleet@example.com, codeowner: "@example/fleet", reads: [stops.zone]}
  - {property: changePolicy, value: {deprecationWindow: 4w}}
schema:
  - name: rides
    customProperties: [{property: stream, value: {topic: rides}}]
    properties:
      - {name: ride_id, logicalType: string, required: true}
      - {name: fare, logicalType: integer, customProperties: [{property: unit, value: euros}]}
      - {name: note, logicalType: string}
"""
PROTO = """\
syntax = "proto3";
package taxi.v1;
message Ride {
  string ride_id = 1;
  int64 fare = 2;
  string note = 3;
  repeated Stop stops = 4;
}
message Stop { string zone = 1; int32 wait = 2; }
"""


def edit(text, *pairs):
    """Each text to replace must be there."""
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text, old
        text = text.replace(old, new, 1)
    return text


def with_schema(file, text=SMALL):
    return edit(text, "{topic: ", f"{{schemaFile: {file}, topic: ")


def second(text=SMALL, topic="rides"):
    """Version 2, which has the fare in cents."""
    return edit(text, "1.2.3", "2.0.0", "euros", "cents", "topic: rides", f"topic: {topic}")


def avro(**changed):
    """None drops a field, and a dict with a default is the rest of the field."""
    stop = {
        "type": "record",
        "name": "Stop",
        "fields": [{"name": "zone", "type": changed.pop("zone", "string")}],
    }
    types = {"ride_id": "string", "fare": "long", "note": "string", "stops": {"type": "array", "items": stop}}
    fields = [
        {"name": name, **(kind if "default" in kind else {"type": kind})}
        for name, kind in (types | changed).items()
        if kind
    ]
    return json.dumps({"type": "record", "name": "Ride", "namespace": "taxi", "fields": fields}, indent=1)


def notice(announced="2031-03-03", sunset="2031-03-31", version="2.0.0"):
    sunset = f", sunset: {sunset}" if sunset else ""
    return f"- {{version: {version}, announced: {announced}{sunset}, reason: Fares are in cents.}}\n"
