//! The whole API, which no single function knows.

use axum::Router;
use serde_json::{Value, json};
use squadpost_forge::{Bridge, Credentials};
use squadpost_web::App;
use utoipa::{OpenApi, PartialSchema, openapi};

pub const FORGE_TOKEN: &str = "the-forges-token";

pub fn bridge() -> Bridge {
    Bridge::new(Credentials::new(Some(FORGE_TOKEN.to_owned()), None, None))
}

fn functions() -> [(&'static str, openapi::OpenApi); 7] {
    [
        ("admin", squadpost_admin::Api::openapi()),
        ("agents", squadpost_agents::Api::openapi()),
        ("comments", squadpost_comments::Api::openapi()),
        ("forge", squadpost_forge::Api::openapi()),
        ("inbox", squadpost_inbox::Api::openapi()),
        ("notify", squadpost_notify::Api::openapi()),
        ("tasks", squadpost_tasks::Api::openapi()),
    ]
}

pub fn routes() -> Router<App> {
    squadpost_admin::routes()
        .merge(squadpost_agents::routes())
        .merge(squadpost_comments::routes())
        .merge(squadpost_forge::routes(bridge()))
        .merge(squadpost_inbox::routes())
        .merge(squadpost_notify::routes(squadpost_notify::Reach::Local))
        .merge(squadpost_tasks::routes())
}

/// The OpenAPI document. Each operation is tagged with the function that serves it.
pub fn document() -> Value {
    let mut document = json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Squadpost",
            "description": "Dispatch and inboxes for teams of agents.",
            "version": env!("CARGO_PKG_VERSION"),
            "license": {"name": "Apache-2.0", "identifier": "Apache-2.0"},
        },
        "security": [{"token": []}],
        "paths": {},
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "responses": {"Problem": {
                "description": "A refusal, with its cause and the way out",
                "content": {"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}},
            }},
            "schemas": {"Problem": squadpost_wire::Problem::schema()},
        },
    });
    for (function, part) in functions() {
        let part = serde_json::to_value(part).unwrap();
        for (name, schema) in part["components"]["schemas"].as_object().unwrap() {
            document["components"]["schemas"][name] = schema.clone();
        }
        for (method, path, mut operation) in operations(&part) {
            operation["tags"] = json!([function]);
            for (_, answer) in operation["responses"].as_object_mut().unwrap() {
                if answer["description"].as_str().is_none_or(str::is_empty) {
                    answer["description"] = json!("Done");
                }
            }
            if let Some(body) = operation.get_mut("requestBody") {
                // A missing body counts as `{}`.
                let schema =
                    body["content"]["application/json"]["schema"]["$ref"].as_str().unwrap();
                let schema = part.pointer(schema.trim_start_matches('#')).unwrap();
                body["required"] = json!(schema.get("required").is_some());
            }
            operation["responses"]["default"] = json!({"$ref": "#/components/responses/Problem"});
            document["paths"][path][method] = operation;
        }
    }
    mark_unsigned(&mut document);
    document["paths"].as_object_mut().unwrap().sort_keys();
    document["components"]["schemas"].as_object_mut().unwrap().sort_keys();
    document
}

/// utoipa calls a `u32` an `int32`, which has half its range. The API has no signed numbers.
fn mark_unsigned(part: &mut Value) {
    match part {
        Value::Array(items) => items.iter_mut().for_each(mark_unsigned),
        Value::Object(fields) => {
            if let Some(Value::String(format)) = fields.get_mut("format")
                && format.starts_with("int")
            {
                format.insert(0, 'u');
            }
            fields.values_mut().for_each(mark_unsigned);
        }
        _ => {}
    }
}

/// Each operation of a document, with its method and path.
pub fn operations(document: &Value) -> Vec<(String, String, Value)> {
    let mut found = Vec::new();
    for (path, methods) in document["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            found.push((method.clone(), path.clone(), operation.clone()));
        }
    }
    found
}
