//! The OpenAPI description, written from the table of routes.

use crashyard_shared::api::{ErrorBody, Method, Permission, path_parameter};
use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::routes::{Describe, Route, Routes};

const SCHEMAS: &str = "/components/schemas/";

pub fn document(routes: &Routes) -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.definitions_path = SCHEMAS.into());
    let mut generator = settings.into_generator();
    let mut paths = json!({});
    for route in &routes.0 {
        if let Some((request, reply)) = route.shapes {
            paths[&route.path][route.method.as_str().to_lowercase()] =
                operation(&mut generator, route, request, reply);
        }
    }
    json!({
        "openapi": "3.1.0",
        "info": {"title": "crashyard", "version": env!("CARGO_PKG_VERSION"), "license": {"name": env!("CARGO_PKG_LICENSE")}},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": generator.take_definitions(true),
        },
    })
}

fn operation(
    generator: &mut SchemaGenerator,
    route: &Route,
    request: Describe,
    reply: Option<Describe>,
) -> Value {
    let reference = request(generator).to_value();
    let name = reference["$ref"].as_str().and_then(|it| it.rsplit('/').next()).unwrap_or_default();
    let mut request = generator.definitions().get(name).cloned().unwrap_or_else(|| json!({}));
    let as_json = |schema: Value| json!({"application/json": {"schema": schema}});
    let as_file = || json!({"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}});
    let has_json = !matches!(route.method, Method::Get | Method::Delete) && !route.spooled;
    let mut operation = json!({
        "operationId": name,
        "description": request["description"].as_str().unwrap_or_default(),
        "x-permission": format!("{:?}", route.permission).to_lowercase(),
        "x-open-to-restricted": route.heeds_scope,
        "parameters": take_parameters(&mut request, route, has_json),
        "responses": {
            "200": {"description": "Done", "content": reply.map_or_else(as_file, |it| as_json(it(generator).to_value()))},
            "default": {"description": "Refused", "content": as_json(generator.subschema_for::<ErrorBody>().to_value())},
        },
    });
    if has_json || route.spooled {
        operation["requestBody"] =
            json!({"required": true, "content": if has_json { as_json(request) } else { as_file() }});
    }
    if route.permission == Permission::Anyone {
        operation["security"] = json!([]);
    }
    operation
}

/// Moves the fields that travel in the address out of `request`.
fn take_parameters(request: &mut Value, route: &Route, has_json: bool) -> Vec<Value> {
    let in_path = |name: &str| route.path.split('/').any(|segment| path_parameter(segment) == Some(name));
    let fields = request["properties"].as_object().cloned().unwrap_or_default();
    let required = request["required"].as_array().cloned().unwrap_or_default();
    let (body, address): (Map<_, _>, Map<_, _>) =
        fields.into_iter().partition(|(name, _)| has_json && !in_path(name));
    request["required"] = required
        .iter()
        .filter(|name| name.as_str().is_some_and(|it| body.contains_key(it)))
        .cloned()
        .collect();
    request["properties"] = body.into();
    let parameter = |(name, schema): (String, Value)| {
        let place = if in_path(&name) { "path" } else { "query" };
        json!({"name": name, "in": place, "required": required.contains(&name.as_str().into()), "schema": schema})
    };
    address.into_iter().map(parameter).collect()
}
