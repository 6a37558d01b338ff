// A small companion that speaks the process protocol. It needs Node.js 26 and nothing else.
import { hash } from "node:crypto";
import fs from "node:fs";
import http from "node:http";
import readline from "node:readline";
import { json } from "node:stream/consumers";

const ORDINARY = ["main", "backup"];
const EXPERIMENT = "cradle";
const PHRASES = ["As an AI language model", "I am ChatGPT", "I am Claude"];
const FORBIDDEN = new RegExp(PHRASES.map(RegExp.escape).join("|"), "i");
const ENDED_EARLY = new Set(["length", "content_filter"]);
const HIDDEN = /<think>.*?(<\/think>|$)/gis;

class Refusal extends Error {}
const sha256 = (value) => hash("sha256", value);
let modelUrl;

// The working folder is the home, so every path below is relative.
function read(file) {
  try {
    const content = new TextDecoder("utf-8", { fatal: true }).decode(fs.readFileSync(file));
    if (!content.trim()) throw new Error("it is empty");
    return content;
  } catch (error) {
    throw new Refusal(`${file} not loaded: ${error.message}`);
  }
}

// A file to be linked or moved into place, so that a kill leaves no half.
function drafted(content) {
  const folder = fs.mkdtempDisposableSync("state/draft-");
  const path = `${folder.path}/file`;
  fs.writeFileSync(path, content);
  return { path, [Symbol.dispose]: folder.remove };
}

// Writes a file unless it exists. Of two processes, only one wins.
function create(file, content) {
  using draft = drafted(content);
  try {
    fs.linkSync(draft.path, file);
    return true;
  } catch (error) {
    if (error.code !== "EEXIST") throw error;
    return false;
  }
}

function post(body) {
  return new Promise((resolve, reject) => {
    const options = { method: "POST", headers: { "Content-Type": "application/json" } };
    http.request(`${modelUrl}/v1/chat/completions`, options, resolve).on("error", reject).end(JSON.stringify(body));
  });
}

// The reply without hidden reasoning, or nothing if the model fails or does not finish.
async function ask(model, messages) {
  try {
    const { choices, error } = await json(await post({ model, messages }));
    if (error) throw new Error(error.message);
    const [{ message, finish_reason }] = choices;
    if (ENDED_EARLY.has(finish_reason)) throw new Error(`its reply ended with ${finish_reason}`);
    let content = message.content ?? "";
    while (content !== (content = content.replace(HIDDEN, "")));
    return content.trim() && content;
  } catch (error) {
    console.error(`${model} failed: ${error.message}`);
  }
}

async function chat({ conversation, message, model }) {
  const log = `state/conversation-${sha256(conversation)}.jsonl`;
  const keep = (role, content) => fs.appendFileSync(log, JSON.stringify({ role, content }) + "\n");
  // The experiment gets no prompt, and no other model answers in its place.
  const bare = model === EXPERIMENT;
  const prompt = bare ? [] : [{ role: "system", content: read("SOUL.md") }];
  keep("user", message);
  const history = read(log).trim().split("\n").slice(-20).map((line) => JSON.parse(line));
  for (const candidate of bare ? [EXPERIMENT] : ORDINARY) {
    const reply = await ask(candidate, [...prompt, ...history]);
    if (!reply) continue;
    if (FORBIDDEN.test(reply)) throw new Refusal("the reply was withheld");
    keep("assistant", reply);
    return reply;
  }
  throw new Refusal("no model answered; your message is kept");
}

function start({ model_url, seed }) {
  modelUrl = model_url;
  fs.mkdirSync("state/stages", { recursive: true });
  // Once anything depends on the seed, a lost one is a refusal and never a new one.
  if (!fs.existsSync("state/installed")) create("state/seed", `seed ${seed}\n`);
  create("state/installed", "");
}

function work() {
  const seed = read("state/seed");
  if (!/^seed \d+\n$/.test(seed)) throw new Refusal("state/seed is damaged");
  fs.mkdirSync("works", { recursive: true });
  for (let stage = fs.readdirSync("state/stages").length + 1; ; stage++) {
    const file = `works/${stage}.svg`;
    const colours = sha256(`${seed}${stage}`).match(/.{6}/g);
    const stripes = colours.map((colour, x) => `<rect x="${x}" width="1" height="10" fill="#${colour}"/>`);
    // The picture first, then the count: after a kill between them, the same picture is made again.
    using draft = drafted(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 10 10">${stripes.join("")}</svg>\n`);
    fs.renameSync(draft.path, file);
    if (create(`state/stages/${stage}`, "")) return { stage, file };
  }
}

const hello = () => ({ operations: { start: ["seed"], chat: ["model"], work: [] } });
const operations = { hello, start, chat, work };

for await (const line of readline.createInterface({ input: process.stdin })) {
  const call = JSON.parse(line);
  let reply;
  try {
    reply = { ok: (await operations[call.op](call)) ?? null };
  } catch (error) {
    reply = error instanceof Refusal ? { refused: error.message } : { error: error.stack };
  }
  console.log(JSON.stringify({ id: call.id, ...reply }));
}
