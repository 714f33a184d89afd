// Enqueues the JSON lines of its input, a job each.
import { text } from "node:stream/consumers";
import { Queue } from "bullmq";
import { Redis } from "ioredis";

const connection = new Redis(process.env.REDIS_URL);
const queue = new Queue("mail", { connection });
const jobs = (await text(process.stdin)).trim().split("\n").map((line) => ({ name: "email", data: JSON.parse(line) }));
while (jobs.length > 0) await queue.addBulk(jobs.splice(0, 1000));
await queue.close();
await connection.quit();
