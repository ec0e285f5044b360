//! The OpenAPI document of the calls, made from their one table.

use std::sync::LazyLock;

use checkrein_actors::api::{CallSchema, Properties, call_schemas};
use checkrein_events::Error;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::http::{CALLS_PATH, KEY_HEADER};

pub(super) fn document() -> &'static str {
    static DOCUMENT: LazyLock<String> = LazyLock::new(|| describe().to_string());
    &DOCUMENT
}

fn callers(call: Properties) -> Vec<&'static str> {
    let any_role = call.is_for_any_role() || call.has(Properties::OWNER);
    let all = [
        ("administer", true),
        ("approve", any_role || call.has(Properties::APPROVER)),
        ("read", any_role),
        ("agent", call.has(Properties::AGENT)),
        ("owner", call.has(Properties::OWNER)),
    ];
    all.into_iter().filter(|(_, may)| *may).map(|(who, _)| who).collect()
}

fn describe() -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with(|it| it.definitions_path = "/components/schemas".into());
    let mut generator = settings.into_generator();
    let failure = json!({"type": "object", "required": ["error"], "properties": {"error": generator.subschema_for::<Error>()}});
    let (calls, mut paths) = (call_schemas(&mut generator), Map::new());
    let content = |schema: &Value| json!({"application/json": {"schema": schema}});
    for CallSchema { name, properties, request, reply } in
        calls.iter().filter(|it| !it.properties.has(Properties::LOCAL))
    {
        let defined = request
            .get("$ref")
            .and_then(|it| generator.definitions().get(it.as_str()?.rsplit('/').next()?));
        let operation = json!({
            "operationId": name,
            "description": defined.and_then(|it| it["description"].as_str()).unwrap_or(name),
            "x-callers": callers(*properties),
            "parameters": [{"name": KEY_HEADER, "in": "header", "description": "Makes a retry safe: the same key and request gets the first answer.", "schema": {"type": "string"}}],
            "requestBody": {"required": true, "content": content(request.as_value())},
            "responses": {
                "200": {"description": "Done", "content": content(reply.as_value())},
                "default": {"description": "An error, with its code and the next step", "content": content(&failure)},
            },
        });
        paths.insert(format!("{CALLS_PATH}{name}"), json!({"post": operation}));
    }
    json!({
        "openapi": "3.1.0",
        "info": {"title": "Checkrein", "version": env!("CARGO_PKG_VERSION")},
        "security": [{"bearer": []}],
        "paths": paths,
        "components": {"schemas": generator.take_definitions(true), "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}}},
    })
}
