//! An attribute that has an `async fn` compiled once.

use std::collections::BTreeSet;

use proc_macro::TokenStream;
use quote::ToTokens;
use syn::visit_mut::{self, VisitMut};
use syn::{ItemFn, Lifetime, ReturnType, parse_macro_input, parse_quote};

/// Boxes the future of an `async fn`.
///
/// The body of an `async fn`, and all that it awaits, is compiled again in each crate that awaits
/// it. Behind a box it is compiled where it is written. So a function that other crates call should
/// have this, unless it is generic.
#[proc_macro_attribute]
pub fn boxed(_: TokenStream, function: TokenStream) -> TokenStream {
    let mut function = parse_macro_input!(function as ItemFn);
    let (signature, body) = (&mut function.sig, &function.block);
    let mut borrows = Borrows::default();
    signature.inputs.iter_mut().for_each(|input| borrows.visit_fn_arg_mut(input));
    signature.generics.params.insert(0, parse_quote!('call));
    for named in borrows.named {
        signature.generics.make_where_clause().predicates.push(parse_quote!(#named: 'call));
    }
    let output = match &signature.output {
        ReturnType::Default => parse_quote!(()),
        ReturnType::Type(_, output) => output.clone(),
    };
    signature.asyncness = None;
    signature.output =
        parse_quote!(-> std::pin::Pin<Box<dyn Future<Output = #output> + Send + 'call>>);
    function.block = parse_quote!({ Box::pin(async move #body) });
    function.attrs.push(parse_quote!(#[must_use = "a future does nothing until it is awaited"]));
    function.into_token_stream().into()
}

/// Names the arguments' elided lifetimes `'call`, and collects the others, which must outlive it.
#[derive(Default)]
struct Borrows {
    named: BTreeSet<Lifetime>,
}

impl VisitMut for Borrows {
    fn visit_receiver_mut(&mut self, receiver: &mut syn::Receiver) {
        if let Some((_, lifetime)) = &mut receiver.reference {
            *lifetime = Some(parse_quote!('call));
        }
    }

    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        reference.lifetime.get_or_insert(parse_quote!('_));
        visit_mut::visit_type_reference_mut(self, reference);
    }

    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        if lifetime.ident == "_" {
            *lifetime = parse_quote!('call);
        } else {
            self.named.insert(lifetime.clone());
        }
    }

    /// What a closure borrows, as in `&dyn Fn(&mut Plan)`, is its own affair.
    fn visit_parenthesized_generic_arguments_mut(
        &mut self,
        _: &mut syn::ParenthesizedGenericArguments,
    ) {
    }
}
