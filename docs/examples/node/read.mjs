// Prints a user's recommendations, or what is popular if they have none.
//
//   npm install; node read.mjs ada
import { createClient } from "redis";

const client = await createClient({ url: process.env.FRESHET_REDIS ?? "redis://127.0.0.1:6379" }).connect();

/** @param {string} user */
async function recommend(user) {
  const text = (await client.get(`freshet:top:${user}`)) ?? (await client.get("freshet:popular"));
  /** @type {{id: string, score: number}[]} */
  const items = text ? JSON.parse(text).items : [];
  return items.map((item) => item.id);
}

console.log((await recommend(process.argv[2])).join("\n"));
await client.close();
