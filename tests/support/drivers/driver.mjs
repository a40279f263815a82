// Scores the lines of export_runners.tagged_rows with a module, and prints what parse_lines reads.
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const model = await import(pathToFileURL(process.argv[2]));
const isArray = process.argv[3] === "array";
const [predict, predictProba] = isArray ? [model.predictArray, model.predictProbaArray] : [model.predict, model.predictProba];
const text = (hex) => Buffer.from(hex, "hex").toString();

function iso(micros) {
    const fraction = ((micros % 1e6) + 1e6) % 1e6;
    return new Date((micros - fraction) / 1000).toISOString().slice(0, 20) + String(fraction).padStart(6, "0");
}

const readers = {
    NoneType: () => null,
    bool: (value) => value === "True",
    int: (value) => (Number.isSafeInteger(Number(value)) ? Number(value) : BigInt(value)),
    float: Number,
    str: text,
    date: (micros) => new Date(Number(BigInt(micros) / 1000n)),
    datetime: (micros) => iso(Number(micros)) + "Z",
    time: (micros) => iso(Number(micros)).slice(11),
    timedelta: (micros) => `${micros < 0 ? "-" : ""}${Math.floor(Math.abs(micros) / 864e8)} days ${iso(Math.abs(micros)).slice(11)}`,
};

const lines = readFileSync(0, "utf8").split("\n").slice(0, -1).map((line, index) => {
    const cells = line.split(" ").filter(Boolean).map((cell) => cell.split(/[=:]/));
    const entries = cells.map(([name, tag, value]) => [text(name), readers[tag](value)]);
    const map = new Map(entries);
    // An array's missing numbers alternate between NaN and null.
    const cellOf = (name) => (index % 2 && Number.isNaN(map.get(name)) ? null : map.get(name));
    const row = isArray ? model.features.map(cellOf) : index % 2 ? map : Object.fromEntries(entries);
    if (!model.classes) return ":" + predict(row);
    return Buffer.from(String(predict(row))).toString("hex") + ":" + predictProba(row).join(" ");
});
console.log(lines.join("\n"));
