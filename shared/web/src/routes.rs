//! One list of handlers gives both a router and its part of the OpenAPI document.

use axum::Router;
use axum::handler::Handler;
use axum::routing::{MethodFilter, on};
use utoipa::openapi::HttpMethod;

use crate::App;

/// Defines a function that returns the router, and `Api`, from handlers that have a
/// `#[utoipa::path]`. Only the tests ask `Api` for its document, so no program builds a schema as
/// it starts.
#[macro_export]
macro_rules! routes {
    ($visibility:vis fn $name:ident: $($module:ident::$handler:ident),+ $(,)?) => {
        #[derive(Debug, utoipa::OpenApi)]
        #[openapi(paths($($module::$handler),+))]
        pub struct Api;

        $visibility fn $name() -> axum::Router<$crate::App> {
            let router = axum::Router::new();
            $(let router = $crate::paste! {
                $crate::add_route::<$module::[<__path_ $handler>], _>(router, $module::$handler)
            };)+
            router
        }
    };
}

#[doc(hidden)]
pub fn add_route<P: utoipa::Path, T: 'static>(
    router: Router<App>,
    handler: impl Handler<T, App>,
) -> Router<App> {
    router.route(&P::path(), on(filter(&P::methods()), handler))
}

fn filter(methods: &[HttpMethod]) -> MethodFilter {
    match methods {
        [HttpMethod::Get] => MethodFilter::GET,
        [HttpMethod::Post] => MethodFilter::POST,
        [HttpMethod::Put] => MethodFilter::PUT,
        [HttpMethod::Patch] => MethodFilter::PATCH,
        [HttpMethod::Delete] => MethodFilter::DELETE,
        _ => unreachable!("a handler takes one of the five methods that the API uses"),
    }
}
