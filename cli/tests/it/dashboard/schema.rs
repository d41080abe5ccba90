//! As much of JSON Schema as the OpenAPI document uses.

use serde_json::Value;

/// What is wrong with `value`, if anything.
pub fn fault(document: &Value, schema: &Value, value: &Value) -> Option<String> {
    let check = |schema, value| fault(document, schema, value);
    if let Some(reference) = schema["$ref"].as_str() {
        return check(document.pointer(&reference[1..]).expect(reference), value);
    }
    if let Some(all) = schema["allOf"].as_array() {
        return all.iter().find_map(|schema| check(schema, value));
    }
    if let Some(choices) = schema["oneOf"].as_array() {
        return choices.iter().map(|schema| check(schema, value)).collect();
    }
    let kind = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    };
    let among =
        |list: &Value, item: &Value| list.as_array().is_some_and(|list| list.contains(item));
    if schema["type"] != kind && !among(&schema["type"], &kind.into()) {
        return Some(format!("{value} is not of the type {}", schema["type"]));
    }
    if schema["enum"].is_array() && !among(&schema["enum"], value) {
        return Some(format!("{value} is not among {}", schema["enum"]));
    }
    let mut required = schema["required"].as_array().into_iter().flatten();
    if let Some(name) = required.find(|name| value.get(name.as_str().unwrap()).is_none()) {
        return Some(format!("{name} is missing from {value}"));
    }
    let items = value.as_array().into_iter().flatten().map(|item| (&schema["items"], item));
    let fields = schema["properties"].as_object().into_iter().flatten();
    let fields = fields.filter_map(|(name, schema)| Some((schema, value.get(name)?)));
    items.chain(fields).find_map(|(schema, value)| check(schema, value))
}
