//! What the template promises, and no linter checks.

use std::collections::BTreeSet;

use super::*;

/// Routes that the template has and the OpenAPI document does not.
const NOT_IN_THE_API: [&str; 3] = ["/console", FALLBACK, "/{proxy+}"];

fn template() -> Template {
    Template::load().unwrap()
}

fn rest_variant() -> Template {
    Template(yaml_serde::from_str(&Api::Rest.template().unwrap()).unwrap())
}

/// The API's operations. Each is tagged with the function that serves it.
fn documented_routes() -> BTreeSet<Route> {
    let document: Value =
        serde_json::from_str(&project::read("docs/openapi.json").unwrap()).unwrap();
    let mut routes = BTreeSet::new();
    for (path, operations) in document["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let function = operation["tags"][0].as_str().unwrap().to_owned();
            routes.insert(Route { key: format!("{} {path}", method.to_uppercase()), function });
        }
    }
    routes
}

fn check_routes(deployed: Vec<Route>) {
    let documented = documented_routes();
    let keys: BTreeSet<_> = deployed.iter().map(|route| &route.key).collect();
    assert_eq!(keys.len(), deployed.len(), "a route is declared twice");
    let deployed = BTreeSet::from_iter(deployed);
    let missing: Vec<_> = documented.difference(&deployed).collect();
    assert!(missing.is_empty(), "add these routes to {PATH}: {missing:#?}");
    let stale: Vec<_> = deployed
        .difference(&documented)
        .filter(|route| !NOT_IN_THE_API.iter().any(|other| route.key.contains(other)))
        .collect();
    assert!(stale.is_empty(), "the API has no such routes: {stale:#?}");
}

fn list(value: &Value) -> Vec<&Value> {
    value.as_array().map_or(vec![value], |items| items.iter().collect())
}

/// Every policy statement that applies to a function.
fn statements<'a>(template: &'a Template, function_id: &str) -> Vec<&'a Value> {
    let properties = |id: &Value| &template.0["Resources"][id.as_str().unwrap()]["Properties"];
    let role_id = &properties(&json!(function_id))["Role"]["Fn::GetAtt"][0];
    let role = properties(role_id);
    assert!(role["Policies"].is_null(), "{function_id}'s inline policies would go unchecked");
    let named = list(&role["ManagedPolicyArns"]).into_iter().map(|it| properties(&it["Ref"]));
    let policies = template.of_type("AWS::IAM::ManagedPolicy").map(|(_, it)| &it["Properties"]);
    let naming = policies.filter(|it| list(&it["Roles"]).iter().any(|it| it["Ref"] == *role_id));
    named.chain(naming).flat_map(|policy| list(&policy["PolicyDocument"]["Statement"])).collect()
}

fn actions<'a>(template: &'a Template, function_id: &str) -> BTreeSet<&'a str> {
    statements(template, function_id)
        .into_iter()
        .flat_map(|statement| list(&statement["Action"]))
        .map(|action| action.as_str().unwrap())
        .collect()
}

#[test]
fn the_http_api_sends_every_operation_to_its_function() {
    check_routes(template().routes().unwrap());
}

#[test]
fn the_rest_api_sends_every_operation_to_its_function() {
    let variant = rest_variant();
    let mut routes = Vec::new();
    for (id, function) in variant.of_type("AWS::Serverless::Function") {
        let events = function["Properties"]["Events"].as_object().unwrap().values();
        for event in events.filter(|event| event["Type"] == "Api") {
            let field = |name: &str| event["Properties"][name].as_str().unwrap();
            let key = format!("{} {}", field("Method"), field("Path"));
            routes.push(Route { key, function: function_name(id) });
        }
    }
    check_routes(routes);
}

#[test]
fn every_function_that_is_built_is_deployed() {
    let mains = std::fs::read_dir(project::path("functions/lambda/src/bin")).unwrap();
    let name = |main: std::fs::DirEntry| main.file_name().to_str().unwrap().replace(".rs", "");
    let built: BTreeSet<_> = mains.map(|main| name(main.unwrap())).collect();
    assert_eq!(BTreeSet::from_iter(template().functions()), built);
}

#[test]
fn no_function_is_granted_a_wildcard() {
    for template in [template(), rest_variant()] {
        for (id, _) in template.of_type("AWS::Serverless::Function") {
            for statement in statements(&template, id) {
                let fields: BTreeSet<_> = statement.as_object().unwrap().keys().cloned().collect();
                assert_eq!(fields, ["Action", "Effect", "Resource"].map(String::from).into());
                // The gateway makes up the ids of its sockets.
                let text = statement.to_string().replace("/@connections/*", "");
                assert!(!text.contains(['*', '?']), "{id}: {statement}");
            }
        }
    }
}

#[test]
fn agents_can_only_read_and_log() {
    let allowed = BTreeSet::from([
        "dynamodb:BatchGetItem",
        "dynamodb:GetItem",
        "dynamodb:Query",
        "logs:CreateLogStream",
        "logs:PutLogEvents",
    ]);
    assert_eq!(actions(&template(), "AgentsFunction"), allowed);
    assert_eq!(actions(&rest_variant(), "AgentsFunction"), allowed);
}

#[test]
fn only_the_bridge_may_read_the_forges_token() {
    let template = template();
    for (id, _) in template.of_type("AWS::Serverless::Function") {
        let may =
            statements(&template, id).iter().any(|it| it.to_string().contains("/forge/token"));
        assert_eq!(may, id == "ForgeFunction", "{id}");
    }
}

#[test]
fn a_function_that_is_told_the_queue_may_either_ring_or_take_rings() {
    let template = template();
    for (id, function) in template.of_type("AWS::Serverless::Function") {
        let told = function["Properties"]["Environment"]["Variables"].get("SQUADPOST_QUEUE_URL");
        let is_triggered = function["Properties"]["Events"]["Rings"].is_object();
        let may = |action| actions(&template, id).contains(action);
        // Lambda's loop detection stops a function that writes to the queue that triggers it.
        assert_eq!(may("sqs:SendMessage"), told.is_some() && !is_triggered, "{id}");
        assert_eq!(may("sqs:ChangeMessageVisibility"), is_triggered, "{id}");
    }
}

#[test]
fn a_stage_waits_for_every_route_of_its_api() {
    let template = template();
    for (id, stage) in template.of_type("AWS::ApiGatewayV2::Stage") {
        let routes = template.of_type("AWS::ApiGatewayV2::Route");
        let missing: Vec<_> = routes
            .filter(|(_, route)| route["Properties"]["ApiId"] == stage["Properties"]["ApiId"])
            .map(|(route, _)| route)
            .filter(|&route| !list(&stage["DependsOn"]).contains(&&json!(route)))
            .collect();
        assert!(missing.is_empty(), "add these to the DependsOn of {id} in {PATH}: {missing:?}");
    }
}

#[test]
fn the_table_needs_no_kms_key_and_says_so_for_the_sake_of_upgrades() {
    let table = &template().0["Resources"]["Table"]["Properties"];
    assert_eq!(table["SSESpecification"], json!({"SSEEnabled": false}));
}

#[test]
fn every_function_that_writes_for_others_may_push() {
    let template = template();
    for (id, _) in template.of_type("AWS::Serverless::Function") {
        let actions = actions(&template, id);
        let wakes_nobody = ["PushFunction", "NotifyFunction"].contains(&id.as_str());
        let must = actions.contains("dynamodb:PutItem") && !wakes_nobody;
        assert_eq!(actions.contains("execute-api:ManageConnections"), must, "{id}");
    }
}

#[test]
fn push_is_on_by_default_and_the_rest_variant_has_none_of_it() {
    assert_eq!(template().0["Parameters"]["Push"]["Default"], "true");
    assert!(!Api::Rest.template().unwrap().to_lowercase().contains("push"));
}

#[test]
fn the_defaults_fit_an_account_with_ten_concurrent_executions() {
    let template = template();
    let default = |name: &str| template.0["Parameters"][name]["Default"].as_u64().unwrap();
    assert_eq!(default("WaitingConcurrency"), 0, "such an account can reserve none");
    assert_eq!(default("MaxWaitSeconds"), 0, "ten waiting agents would stop the service");
    assert!(default("DeliverConcurrency") < 5, "a backlog must leave room for the API");
}

#[test]
fn a_ring_stays_hidden_while_deliver_may_run_and_little_longer() {
    let resources = &template().0["Resources"];
    let seconds = |id: &str, name: &str| resources[id]["Properties"][name].as_u64().unwrap();
    let timeout = seconds("DeliverFunction", "Timeout");
    assert!((timeout..timeout + 10).contains(&seconds("Queue", "VisibilityTimeout")));
}

#[test]
fn the_dashboard_is_json() {
    let body = &template().0["Resources"]["Dashboard"]["Properties"]["DashboardBody"]["Fn::Sub"];
    let dashboard: Value = serde_json::from_str(body.as_str().unwrap()).unwrap();
    assert!(dashboard["widgets"].is_array());
}

#[test]
fn the_manual_explains_every_parameter_and_alarm() {
    let template = template();
    let deploying = project::read("docs/deploying.md").unwrap();
    for name in template.parameters() {
        assert!(deploying.contains(&format!("`{name}`")), "docs/deploying.md lacks {name}");
    }
    let operating = project::read("docs/operating.md").unwrap();
    for (_, alarm) in template.of_type("AWS::CloudWatch::Alarm") {
        let name = alarm["Properties"]["AlarmName"]["Fn::Sub"].as_str().unwrap();
        let name = name.replace("${AWS::StackName}", "STACK");
        assert!(operating.contains(&name), "docs/operating.md lacks {name}");
    }
}
