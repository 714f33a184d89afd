openapi: 3.0.3
info:
  title: haru mail API
  version: "1"
  description: >-
    The send token opens the emails and inbound routes; the admin token opens all.
    A 503 means that the database is away: try again with the same keys.
security:
  - token: []
paths:
  /api/v1/emails:
    post:
      summary: Record one message or a batch, all or nothing
      operationId: send
      requestBody:
        required: true
        content:
          application/json:
            schema:
              oneOf:
                - $ref: "#/components/schemas/Message"
                - $ref: "#/components/schemas/Batch"
      responses:
        "202":
          description: Recorded. One receipt for each recipient, in order.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [messages]
                properties:
                  messages: {type: array, items: {$ref: "#/components/schemas/Receipt"}}
        "400": {$ref: "#/components/responses/Error"}
        "401": {$ref: "#/components/responses/Error"}
        "408": {$ref: "#/components/responses/Error"}
        "409": {$ref: "#/components/responses/Error"}
        "413": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /api/v1/emails/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      summary: A mail's status and its reason
      operationId: status
      responses:
        "200": {$ref: "#/components/responses/Mail"}
        "401": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
    delete:
      summary: Cancel a queued mail
      operationId: cancel
      responses:
        "200": {$ref: "#/components/responses/Mail"}
        "401": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "409": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /api/v1/inbound:
    post:
      summary: Hand over a raw message that came back
      operationId: inbound
      security:
        - token: []
        - password: []
      requestBody:
        content:
          message/rfc822:
            schema: {type: string, format: binary}
      responses:
        "200":
          description: How many bounces and complaints it held, and how many were about haru's mail.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [reports, applied]
                properties:
                  reports: {type: integer}
                  applied: {type: integer}
        "401": {$ref: "#/components/responses/Error"}
        "408": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
  /api/v1/openapi.yaml:
    get:
      summary: This file
      operationId: describe
      responses:
        "200": {description: This file.}
        "401": {$ref: "#/components/responses/Error"}
  /api/v1/calendars/{calendar}/days/{date}:
    parameters:
      - {name: calendar, in: path, required: true, schema: {type: string}}
      - {name: date, in: path, required: true, schema: {type: string, format: date}}
    put:
      summary: Close or open a day for all pods
      operationId: setDay
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [open]
              properties:
                open: {type: boolean}
                note: {type: string, description: Shown as the reason why the day is closed.}
      responses: &changed
        "204": {description: Done.}
        "400": {$ref: "#/components/responses/Error"}
        "401": {$ref: "#/components/responses/Error"}
        "403": {$ref: "#/components/responses/Error"}
        "408": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
    delete:
      summary: Give a day back to its calendar's rules
      operationId: resetDay
      responses: *changed
  /api/v1/senders/{sender}/pause:
    parameters:
      - {name: sender, in: path, required: true, schema: {type: string}}
    put:
      summary: Hold a sender's mail
      operationId: pause
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                transactional_too: {type: boolean, default: false}
      responses: *changed
    delete:
      summary: Let it go again
      operationId: resume
      responses: *changed
  /api/v1/suppressions:
    get:
      summary: Up to 1,000 entries of the suppression list, newest first
      operationId: listSuppressions
      parameters:
        - {name: address, in: query, schema: {type: string}}
        - {name: offset, in: query, schema: {type: integer, minimum: 0}}
      responses:
        "200":
          description: The entries.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [suppressions]
                properties:
                  suppressions: {type: array, items: {$ref: "#/components/schemas/Suppression"}}
        "400": {$ref: "#/components/responses/Error"}
        "401": {$ref: "#/components/responses/Error"}
        "403": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
    post:
      summary: Suppress an address
      operationId: suppress
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Suppression"}
      responses: *changed
  /api/v1/suppressions/{address}:
    delete:
      summary: Remove all entries of an address
      operationId: unsuppress
      parameters:
        - {name: address, in: path, required: true, schema: {type: string}}
      responses:
        "204": {description: Done.}
        "401": {$ref: "#/components/responses/Error"}
        "403": {$ref: "#/components/responses/Error"}
        "404": {$ref: "#/components/responses/Error"}
        "503": {$ref: "#/components/responses/Error"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
    password: {type: http, scheme: basic, description: "The token as password, with any user name."}
  responses:
    Mail:
      description: The mail as the record has it.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Mail"}
    Error:
      description: Nothing was changed, except perhaps with 503.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [error]
            properties:
              error: {type: string}
              fields:
                type: array
                items:
                  type: object
                  additionalProperties: false
                  required: [field, problem]
                  properties:
                    field: {type: string, example: "messages[3].to"}
                    problem: {type: string}
  schemas:
    Batch:
      type: object
      additionalProperties: false
      required: [messages]
      properties:
        messages: {type: array, maxItems: 10000, items: {$ref: "#/components/schemas/Message"}}
    Message:
      type: object
      description: Needs a template, or text or html.
      additionalProperties: false
      required: [to, subject]
      properties:
        to:
          oneOf:
            - {type: string}
            - {type: array, items: {type: string}}
        key: {type: string, maxLength: 255, description: "Makes a repeat a no-op, per sender and recipient."}
        subject: {type: string}
        template: {type: string}
        data: {type: object}
        text: {type: string}
        html: {type: string}
        sender: {type: string, default: default}
        class: {$ref: "#/components/schemas/Class"}
        calendar: {type: string}
        send_at: {type: string, format: date-time}
        expires_at: {type: string, format: date-time}
        on_unknown: {type: string, enum: [hold, resend]}
        reply_to: {type: string}
        headers: {type: object, maxProperties: 50, additionalProperties: {type: string}}
        attachments:
          type: array
          maxItems: 20
          items:
            type: object
            additionalProperties: false
            required: [filename, content]
            properties:
              filename: {type: string}
              content_type: {type: string}
              content: {type: string, format: byte}
    Class: {type: string, enum: [transactional, business, bulk, marketing]}
    Status: {type: string, enum: [queued, sending, sent, failed, skipped, expired, cancelled, unknown]}
    Receipt:
      type: object
      additionalProperties: false
      required: [id, key, status]
      properties:
        id: {type: string}
        key: {type: string, description: Empty if the message had none.}
        status: {$ref: "#/components/schemas/Status"}
        repeat: {type: boolean, description: "The key was known; id and status are the first mail's."}
    Mail:
      type: object
      additionalProperties: false
      required: [id, key, recipient, status, reason]
      properties:
        id: {type: string}
        key: {type: string}
        recipient: {type: string}
        sender: {type: string}
        class: {type: string}
        calendar: {type: string}
        status: {$ref: "#/components/schemas/Status"}
        reason: {type: string}
        waits_until: {type: string, format: date-time}
        attempts: {type: integer}
        created_at: {type: string, format: date-time}
        due_at: {type: string, format: date-time}
        expires_at: {type: string, format: date-time}
        finished_at: {type: string, format: date-time}
    Suppression:
      type: object
      additionalProperties: false
      required: [address]
      properties:
        address: {type: string, description: Empty once the address has been erased; the entry still holds.}
        cause: {type: string, enum: [manual, unsubscribe, hard_bounce, complaint], default: manual}
        detail: {type: string}
        created_at: {type: string, format: date-time, readOnly: true}
