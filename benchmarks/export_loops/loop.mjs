// Prints the best time to score one row with the generated module, and the sum of the labels.
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const { predict } = await import(pathToFileURL("model.mjs"));
const [nRows, nColumns] = process.argv.slice(2).map(Number);
const cells = new Float64Array(new Uint8Array(readFileSync("rows.bin")).buffer);
const rows = Array.from({ length: nRows }, (_, row) =>
    Object.fromEntries(Array.from({ length: nColumns }, (_, column) => ["x" + column, cells[row * nColumns + column]])));

let best = Infinity, total = 0;
for (const end = performance.now() + 2000; performance.now() < end; ) {
    const start = performance.now();
    total = 0;
    for (const row of rows) total += predict(row);
    best = Math.min(best, performance.now() - start);
}
console.log(best / 1000 / nRows, String(total));
