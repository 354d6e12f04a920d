// Reads panels with Prometheus's answers from standard input, and writes what each would show.
// @grafana/data does the transformations, overrides, units, mappings and colours. What Grafana keeps in its
// application is written out here: the data source's frames, and the list of standard options.
require("react-use"); // Before `window` exists, or it would want a whole document.
globalThis.window = { addEventListener() {}, localStorage: {}, location: { href: "" } };
globalThis.navigator ??= { languages: ["en-US"] };
globalThis.console = new console.Console(process.stderr);
const grafana = require("@grafana/data");
const { lastValueFrom } = require("rxjs");

const theme = grafana.createTheme();
const hues = ["red", "orange", "yellow", "green", "blue", "purple"];
const hueOf = Object.fromEntries(hues.map((hue) => [theme.visualization.getColorByName(hue), hue]));

grafana.standardTransformersRegistry.setInit(() =>
  [...new Set(Object.values(grafana.standardTransformers))].map((each) => ({ ...each, transformation: each })),
);
const option = (id, process, shouldApply = () => true) => ({ id, name: id, path: id, process, shouldApply });
const fieldConfigRegistry = new grafana.FieldConfigOptionsRegistry(() => [
  option("unit", grafana.stringOverrideProcessor),
  option("noValue", grafana.stringOverrideProcessor),
  option("decimals", grafana.numberOverrideProcessor, (field) => field.type === "number"),
  option("thresholds", grafana.thresholdsOverrideProcessor),
  option("mappings", grafana.valueMappingsOverrideProcessor),
  option("links", grafana.dataLinksOverrideProcessor),
  option("color", grafana.identityOverrideProcessor),
]);

// A query with no result still gives a frame, without rows or labels.
function tableFrame({ refId, answer }, several) {
  const labels = [...new Set(answer.flatMap(([each]) => Object.keys(each).sort()))];
  const fields = [
    { name: "Time", type: "time", values: answer.map(() => 0) },
    ...labels.map((name) => ({ name, type: "string", values: answer.map(([each]) => each[name] ?? "") })),
    { name: several ? `Value #${refId}` : "Value", type: "number", values: answer.map(([, value]) => value) },
  ];
  return [grafana.createDataFrame({ refId, fields })];
}

function seriesFrames({ refId, answer, legendFormat }) {
  return answer.map(([labels, value]) => {
    const config = { displayNameFromDS: legendFormat && grafana.renderLegendFormat(legendFormat, labels) };
    const fields = [
      { name: "Time", type: "time", values: [0] },
      { name: "Value", type: "number", labels, config, values: [value] },
    ];
    return grafana.createDataFrame({ refId, fields });
  });
}

function cell(field, row, coloured = true) {
  const shown = field.display(field.values[row]);
  const hue = coloured && hueOf[shown.color];
  return grafana.formattedValueToString(shown) + (hue ? ` [${hue}]` : "");
}

function tableRows(panel, frames) {
  if (frames.length > 1) throw new Error(`${panel.title}: the queries were not merged`);
  if (!frames.length) return [];
  const names = frames[0].fields.map((field) => grafana.getFieldDisplayName(field, frames[0]));
  const [order] = panel.options.sortBy ?? [];
  const frame = order ? grafana.sortDataFrame(frames[0], names.indexOf(order.displayName), order.desc) : frames[0];
  return Array.from({ length: frame.length }, (_, row) =>
    Object.fromEntries(frame.fields.map((field, column) => [names[column], cell(field, row)])),
  );
}

async function show(panel) {
  const several = panel.targets.length > 1;
  const answers = panel.targets.flatMap((it) => (it.format === "table" ? tableFrame(it, several) : seriesFrames(it)));
  const data = await lastValueFrom(grafana.transformDataFrame(panel.transformations ?? [], answers));
  const fieldConfig = { overrides: [], ...panel.fieldConfig };
  const replaceVariables = (text) => text;
  const common = { fieldConfig, replaceVariables, theme, timeZone: "utc" };
  const frames = grafana.applyFieldOverrides({ data, fieldConfigRegistry, ...common });
  if (panel.type === "table") return tableRows(panel, frames);
  // A graph's colours only tell its lines apart.
  const lines = frames.map((frame) => [
    grafana.getFieldDisplayName(frame.fields[1], frame),
    cell(frame.fields[1], 0, panel.type !== "timeseries"),
  ]);
  return panel.type === "stat" ? lines.map(([, value]) => value) : Object.fromEntries(lines);
}

(async () => {
  const panels = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
  process.stdout.write(JSON.stringify(await Promise.all(panels.map(show))));
})();
