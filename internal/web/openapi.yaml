openapi: 3.0.3
info:
  title: Freshet
  version: "1"
  description: |
    The HTTP API of a Freshet worker. Any worker answers for any user.
    Ids are opaque text of at most 1,024 bytes, percent-encoded in the query.
    A parameter that a `/v1` route does not take is an error.
security:
  - bearer: []
  - basic: []
  - {} # on loopback, when the worker has no token

paths:
  /v1/recommendations:
    get:
      operationId: recommend
      summary: A list for a user or an anonymous session
      description: With neither, or with a user who is unknown, the list is what is popular and `fallback` is true.
      parameters:
        - {name: user, in: query, schema: {$ref: "#/components/schemas/Id"}}
        - name: session
          in: query
          description: What a visitor has had, oldest first. It stands in for the history of a missing or unknown user, and is left out of the list.
          schema: {$ref: "#/components/schemas/Ids"}
        - $ref: "#/components/parameters/ListCount"
        - name: offset
          in: query
          description: Items to skip. `offset + count` is at most 1,000.
          schema: {type: integer, minimum: 0, maximum: 999, default: 0}
        - name: tag
          in: query
          description: Keep the items that have at least one of these tags.
          schema: {$ref: "#/components/schemas/Ids"}
        - name: exclude
          in: query
          description: Items to leave out. Others take their place.
          schema: {$ref: "#/components/schemas/Ids"}
        - name: explain
          in: query
          description: Add each item's three best reasons. Needs `user`, and a `count` of at most 100.
          schema: {type: boolean, default: false}
      responses:
        "200": {$ref: "#/components/responses/List"}
        default: {$ref: "#/components/responses/Error"}

  /v1/similar:
    get:
      operationId: similar
      summary: The items most like one
      parameters:
        - $ref: "#/components/parameters/Item"
        - $ref: "#/components/parameters/ListCount"
      responses:
        "200": {$ref: "#/components/responses/List"}
        "404": {$ref: "#/components/responses/UnknownItem"}
        default: {$ref: "#/components/responses/Error"}

  /v1/predictions:
    get:
      operationId: predict
      summary: The ratings that a user would give some items
      parameters:
        - $ref: "#/components/parameters/User"
        - {name: item, in: query, required: true, schema: {$ref: "#/components/schemas/Ids"}}
      responses:
        "200":
          description: A prediction for each item, in the order asked.
          content:
            application/json:
              schema:
                type: object
                required: [predictions, fallback, source]
                properties:
                  predictions:
                    type: array
                    items:
                      type: object
                      required: [item, rating, known_user, known_item]
                      properties:
                        item: {type: string}
                        rating: {type: number}
                        known_user: {type: boolean}
                        known_item: {type: boolean}
                  fallback: {$ref: "#/components/schemas/Fallback"}
                  source: {$ref: "#/components/schemas/Source"}
        "409": {$ref: "#/components/responses/Unable"}
        default: {$ref: "#/components/responses/Error"}

  /v1/explanation:
    get:
      operationId: explain
      summary: The terms of an item's score for a user
      parameters:
        - $ref: "#/components/parameters/User"
        - $ref: "#/components/parameters/Item"
      responses:
        "200":
          description: The terms, the most favourable first.
          content:
            application/json:
              schema:
                type: object
                required: [reasons, fallback, source]
                properties:
                  reasons: {$ref: "#/components/schemas/Reasons"}
                  excluded: {type: string, description: "Why the item cannot be in the user's list, if it cannot."}
                  fallback: {$ref: "#/components/schemas/Fallback"}
                  source: {$ref: "#/components/schemas/Source"}
        "404": {$ref: "#/components/responses/UnknownItem"}
        "409": {$ref: "#/components/responses/Unable"}
        default: {$ref: "#/components/responses/Error"}

  /v1/history:
    get:
      operationId: history
      summary: A user's distinct items, the latest first
      parameters:
        - $ref: "#/components/parameters/User"
        - {name: count, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
        - {name: offset, in: query, schema: {type: integer, minimum: 0, default: 0}}
      responses:
        "200":
          description: A page of the history. That of an unknown user is empty.
          content:
            application/json:
              schema:
                type: object
                required: [items, total, known, source]
                properties:
                  items:
                    type: array
                    items:
                      type: object
                      required: [item, weight, had]
                      properties:
                        item: {type: string}
                        title: {type: string}
                        rating: {type: number}
                        weight: {type: number, description: "That of the strongest event: 1 for a click, below 0 for a dislike."}
                        time: {$ref: "#/components/schemas/Time"}
                        had: {type: boolean, description: The item is kept out of the user's lists.}
                  total: {type: integer}
                  known: {type: boolean}
                  source: {$ref: "#/components/schemas/Source"}
        default: {$ref: "#/components/responses/Error"}

  /v1/events:
    post:
      operationId: sendEvents
      summary: Produce events to Kafka
      description: At most 10,000 events and 8 MiB. If any event is bad, none is sent.
      parameters:
        - name: topic
          in: query
          description: One of the worker's `--topics`. The default is the first.
          schema: {type: string}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              oneOf:
                - $ref: "#/components/schemas/Event"
                - {type: array, maxItems: 10000, items: {$ref: "#/components/schemas/Event"}}
          application/jsonl:
            schema: {type: string, description: One event a line.}
      responses:
        "200":
          description: Kafka has acknowledged every event.
          content:
            application/json:
              schema:
                type: object
                required: [accepted, ignored]
                properties:
                  accepted: {type: integer}
                  ignored: {type: integer, description: "Events that were written, but whose type has weight 0."}
        default: {$ref: "#/components/responses/Error"}

  /v1/stats:
    get:
      operationId: stats
      summary: What this worker says about itself
      responses:
        "200":
          description: The worker's report.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Stats"}
        default: {$ref: "#/components/responses/Error"}

  /v1/overview:
    get:
      operationId: overview
      summary: What the dashboard charts
      parameters:
        - {name: since, in: query, description: Leave out the samples up to this time., schema: {$ref: "#/components/schemas/Time"}}
      responses:
        "200":
          description: The report, and a sample for each second of the last five minutes.
          content:
            application/json:
              schema:
                type: object
                required: [namespace, demo, stream_time, stats, samples]
                properties:
                  namespace: {type: string}
                  demo: {type: boolean}
                  stream_time: {$ref: "#/components/schemas/Time"}
                  stats: {$ref: "#/components/schemas/Stats"}
                  weights: {type: object, description: The share of each part of a blend., additionalProperties: {type: number}}
                  samples:
                    type: array
                    items:
                      type: object
                      description: What could not be measured is left out. Freshness is in seconds, and quality covers a minute.
                      required: [time, events_per_second, lists_per_second, lag, backlog]
                      properties:
                        time: {$ref: "#/components/schemas/Time"}
                        events_per_second: {type: number}
                        lists_per_second: {type: number}
                        lag: {type: integer}
                        backlog: {type: integer}
                        freshness_p50: {type: number}
                        freshness_p99: {type: number}
                        hit_rate: {type: number}
                        popular_hit_rate: {type: number}
                        rmse: {type: number}
        default: {$ref: "#/components/responses/Error"}

  /v1/rejections:
    get:
      operationId: rejections
      summary: The latest rejected records of this worker's partitions
      parameters:
        - {name: count, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 20}}
      responses:
        "200":
          description: The latest of each partition, then the ones before.
          content:
            application/json:
              schema:
                type: object
                required: [rejections]
                properties:
                  rejections:
                    type: array
                    items:
                      type: object
                      required: [place, reason, message]
                      properties:
                        place:
                          type: object
                          properties:
                            source: {type: string}
                            line: {type: integer}
                            partition: {type: integer}
                            offset: {type: integer}
                        reason: {type: string}
                        message: {type: string}
                        excerpt: {type: string}
                        type: {type: string}
        default: {$ref: "#/components/responses/Error"}

  /v1/suggestions:
    get:
      operationId: suggestions
      summary: A few users and tags to explore
      responses:
        "200":
          description: Some of this worker's users, and the first hundred tags.
          content:
            application/json:
              schema:
                type: object
                required: [users, tags]
                properties:
                  users: {$ref: "#/components/schemas/Ids"}
                  tags: {$ref: "#/components/schemas/Ids"}
        default: {$ref: "#/components/responses/Error"}

  /healthz:
    get:
      operationId: health
      summary: Whether the process answers
      security: []
      responses:
        "200":
          description: It does, whatever the state of Kafka and Redis.
          content:
            application/json:
              schema: {type: object, required: [alive], properties: {alive: {type: boolean}}}

  /readyz:
    get:
      operationId: readiness
      summary: Whether the worker is learning and writing, or standing by
      security: []
      responses:
        "200": {$ref: "#/components/responses/Readiness"}
        "503": {$ref: "#/components/responses/Readiness"}

  /metrics:
    get:
      operationId: metrics
      summary: Prometheus metrics
      security: []
      responses:
        "200":
          description: The text exposition format.
          content:
            text/plain:
              schema: {type: string}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, description: The worker's `--http-token`.}
    basic: {type: http, scheme: basic, description: "Any user name, and the token as the password."}

  parameters:
    User: {name: user, in: query, required: true, schema: {$ref: "#/components/schemas/Id"}}
    Item: {name: item, in: query, required: true, schema: {$ref: "#/components/schemas/Id"}}
    ListCount:
      name: count
      in: query
      description: The default is the worker's `--list-size`.
      schema: {type: integer, minimum: 1, maximum: 1000}

  responses:
    List:
      description: Items, best first.
      content:
        application/json:
          schema:
            type: object
            required: [items, fallback, source]
            properties:
              items:
                type: array
                items:
                  type: object
                  required: [id, score]
                  properties:
                    id: {type: string}
                    score: {type: number}
                    title: {type: string}
                    tags: {$ref: "#/components/schemas/Ids"}
                    reasons: {$ref: "#/components/schemas/Reasons"}
              fallback: {$ref: "#/components/schemas/Fallback"}
              source: {$ref: "#/components/schemas/Source"}
    Readiness:
      description: The worker's state.
      content:
        application/json:
          schema:
            type: object
            required: [ready, state]
            properties:
              ready: {type: boolean}
              state: {$ref: "#/components/schemas/State"}
    UnknownItem:
      description: The item has had no event and is not in the catalogue.
      content: &error
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    Unable:
      description: The model cannot do this, or has learned no rating.
      content: *error
    Error:
      description: |
        400: a bad parameter or event. 401: no token, or the wrong one. 403: another site's page or name.
        413: too large. 503: Kafka, Redis or a model is not there; try again.
      content: *error

  schemas:
    Id: {type: string, maxLength: 1024}
    Ids: {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/Id"}}
    Time: {type: integer, format: int64, description: Unix milliseconds.}
    Fallback: {type: boolean, description: Nothing is known of the user or the session.}
    Source:
      type: string
      enum: [live, checkpoint]
      description: The checkpoint answers, a few seconds behind, when the user's worker cannot be reached.
    State: {type: string, enum: [starting, joining, loading, running, standby, stopped]}
    Reasons:
      type: array
      items:
        type: object
        required: [part, value]
        properties:
          part: {type: string}
          because: {type: string, description: The item of the user's history that the term comes from.}
          title: {type: string}
          value: {type: number}
    Event:
      type: object
      additionalProperties: true
      description: An event as the worker reads it from Kafka, under its `--field`, `--weight` and other settings.
      example: {user: ada, item: dune, type: click}
    Stats:
      type: object
      additionalProperties: true
      required: [id, state, ready, lag, users, items, counts, records, lists, checkpoints, quality]
      properties:
        id: {type: string}
        state: {$ref: "#/components/schemas/State"}
        ready: {type: boolean}
        problem: {type: string}
        warnings: {type: array, items: {type: string}}
        lag: {type: integer}
        users: {type: integer}
        items: {type: integer}
        counts: {type: object, additionalProperties: true}
        records: {type: object, additionalProperties: true}
        lists: {type: object, additionalProperties: true}
        checkpoints: {type: object, additionalProperties: true}
        quality: {type: object, additionalProperties: true}
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string}
        events:
          type: array
          description: Each bad event of a post.
          items:
            type: object
            required: [index, reason, message]
            properties:
              index: {type: integer, description: "Its place among the body's events, from 0."}
              line: {type: integer, description: "Its line in JSON Lines, from 1."}
              reason: {type: string}
              message: {type: string}
