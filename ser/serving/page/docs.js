// Draws the OpenAPI description.

import { byId, element } from "./dom.js";

const withCode = (text = "") =>
  text.split("`").map((part, index) => (index % 2 ? element("code", "", part) : part));

const paragraphs = (text = "") => text.split("\n\n").map(each => element("p", "", ...withCode(each)));

function typeOf(schema) {
  if (schema.$ref) {
    const name = schema.$ref.split("/").at(-1);
    return [Object.assign(element("a", "", name), { href: `#${name}` })];
  }
  if (schema.anyOf) return schema.anyOf.flatMap(each => [" or ", ...typeOf(each)]).slice(1);
  if (schema.enum || schema.const) return [(schema.enum ?? [schema.const]).join(" | ")];
  if (schema.prefixItems) return [`[${schema.prefixItems.map(each => each.type).join(", ")}]`];
  if (schema.items) return ["list of ", ...typeOf(schema.items)];
  if (schema.additionalProperties) return ["name → ", ...typeOf(schema.additionalProperties)];
  return [schema.format === "binary" ? "file" : schema.type];
}

const row = (name, type, meaning) =>
  element("li", "", element("code", "", name), element("span", "quiet", ...type), element("span", "", ...withCode(meaning)));

function fields({ properties, required = [] }) {
  const rows = Object.entries(properties).map(([name, field]) =>
    row(required.includes(name) ? name : `${name}?`, typeOf(field), field.description));
  return element("ul", "plain fields", ...rows);
}

function operationCard(path, method, { description, requestBody, responses }) {
  const forms = Object.entries(requestBody?.content ?? {});
  const answers = Object.entries(responses).map(([code, answer]) =>
    row(code, typeOf(answer.content["application/json"].schema), answer.description));
  return element("section", "card",
    element("h2", "", `${method.toUpperCase()} ${path}`),
    ...paragraphs(description),
    ...forms.flatMap(([type, { schema }]) => [element("h3", "", type), fields(schema)]),
    element("h3", "", "Answers"),
    element("ul", "plain fields", ...answers));
}

const schemaCard = ([name, schema]) =>
  Object.assign(element("section", "card", element("h2", "", name), ...paragraphs(schema.description), fields(schema)), { id: name });

const { info, paths, components } = await (await fetch("openapi.json")).json();
byId("reference").replaceChildren(
  element("section", "card", ...paragraphs(`${info.description}\n\nA field with \`?\` may be absent.`)),
  ...Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => operationCard(path, method, operation))),
  ...Object.entries(components.schemas).map(schemaCard));
