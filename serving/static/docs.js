// Shows the OpenAPI schema as a page, with nothing fetched from elsewhere.

import { block, element } from "./dom.js";

const api = await (await fetch("openapi.json")).json();

const code = (text) => element("code", {}, text);

// Descriptions mark code with backticks.
const prose = (text = "") => text.split("`").map((part, index) => (index % 2 ? code(part) : part));

function typeOf(schema) {
  if (schema.$ref) {
    const name = schema.$ref.split("/").at(-1);
    return [element("a", { href: `#${name}` }, name)];
  }
  if (schema.anyOf) return schema.anyOf.flatMap((option) => [" | ", ...typeOf(option)]).slice(1);
  if (schema.enum) return [schema.enum.join(" | ")];
  if (schema.items) return ["[", ...typeOf(schema.items), "]"];
  return [schema.type ?? "any"];
}

function table(rows) {
  return element("table", {}, ...rows.map(([name, schema, description]) => element("tr", {},
    element("td", {}, code(name)),
    element("td", {}, ...typeOf(schema)),
    element("td", {}, ...prose(description)))));
}

function card(id, title, description, rows) {
  return element("section", { className: "card", id },
    element("h2", {}, title), block("", ...prose(description)), table(rows));
}

const content = (part) => Object.values(part.content)[0].schema;

function operationCard(path, method, operation) {
  const { operationId, description, parameters, requestBody, responses } = operation;
  return card(operationId, `${method.toUpperCase()} ${path}`, description, [
    ...parameters.map(({ name, schema }) => [name, schema, schema.description]),
    ...(requestBody ? [["body", content(requestBody)]] : []),
    ...Object.entries(responses).filter(([status]) => status !== "default")
      .map(([status, reply]) => [`→ ${status}`, content(reply), reply.description]),
  ]);
}

document.querySelector("main").append(
  block("", ...prose(api.info.description)),
  ...Object.entries(api.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => operationCard(path, method, operation))),
  ...Object.entries(api.components.schemas).map(([name, schema]) =>
    card(name, name, schema.description,
      Object.entries(schema.properties ?? {}).map(([field, type]) => [field, type, type.description]))));
