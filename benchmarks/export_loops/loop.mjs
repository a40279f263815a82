// Prints the best time to score one row by name, by position or with m2cgen's module, and the sum of the labels.
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const way = process.argv[4], isPeer = way === "peer";
const model = await import(pathToFileURL(isPeer ? "peer.mjs" : "model.mjs"));
const likelier = (probabilities) => Number(probabilities[1] > probabilities[0]);
const predict = isPeer ? (row) => likelier(model.score(row)) : way === "name" ? model.predict : model.predictArray;
const [nRows, nColumns] = process.argv.slice(2).map(Number);
const cells = new Float64Array(new Uint8Array(readFileSync("rows.bin")).buffer);
const rows = Array.from({ length: nRows }, (_, row) => way !== "name" ? [...cells.subarray(row * nColumns, (row + 1) * nColumns)] :
    Object.fromEntries(Array.from({ length: nColumns }, (_, column) => ["x" + column, cells[row * nColumns + column]])));

let best = Infinity, total = 0;
for (const end = performance.now() + 2000; performance.now() < end; ) {
    const start = performance.now();
    total = 0;
    for (const row of rows) total += predict(row);
    best = Math.min(best, performance.now() - start);
}
console.log(best / 1000 / nRows, String(total));
