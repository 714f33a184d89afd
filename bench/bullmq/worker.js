// The mail worker that a team would write by hand on BullMQ. It does what ../peer/mailer.go does.
import { readFileSync } from "node:fs";
import { Worker } from "bullmq";
import Handlebars from "handlebars";
import { Redis } from "ioredis";
import nodemailer from "nodemailer";
import pg from "pg";

const env = process.env;
const compile = (goTemplate, options) => Handlebars.compile(goTemplate.replaceAll("{{.", "{{"), options);
const subject = compile(env.SUBJECT, { noEscape: true });
const body = compile(readFileSync(new URL("../workload/shipped.html", import.meta.url), "utf8"));

const redis = new Redis(env.REDIS_URL, { enableAutoPipelining: true });
redis.defineCommand("limits", { numberOfKeys: 2, lua: env.LIMITS_SCRIPT });
const db = new pg.Pool({ connectionString: env.DATABASE_URL, max: 32 });

// This release of nodemailer pipelines, and sets TCP_NODELAY itself.
const [host, port] = env.SMTP_ADDR.split(":");
const relay = nodemailer.createTransport({
  host, port: Number(port), pool: true, maxConnections: Number(env.SMTP_CONNECTIONS), maxMessages: Infinity,
});

async function deliver({ data: mail }) {
  if (!(await redis.limits("throttle", `daily:${new Date().toISOString().slice(0, 10)}`))) {
    throw new Error("over a limit");
  }
  const claimed = await db.query({ name: "claim", text: env.CLAIM_SQL, values: [mail.key, mail.to] });
  if (claimed.rowCount === 0) return;
  await relay.sendMail({
    from: { name: env.FROM_NAME, address: env.FROM_ADDRESS }, to: mail.to, messageId: `<${mail.key}@example.com>`,
    subject: subject(mail.data), html: body(mail.data), textEncoding: "base64",
  });
  await db.query({ name: "record", text: env.RECORD_SQL, values: [mail.key] });
}

new Worker("mail", deliver, {
  connection: new Redis(env.REDIS_URL, { maxRetriesPerRequest: null }), concurrency: 100, removeOnComplete: { count: 0 },
}).on("failed", (_job, error) => console.error(error.message));
