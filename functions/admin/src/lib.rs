//! Writes to the directory, the settings and tokens. Every route here is for admins only.

mod actors;
mod fields;
mod settings;
mod squads;
mod tokens;

squadpost_web::routes! {
    pub fn routes:
    actors::create_agent,
    actors::update_agent,
    actors::create_human,
    actors::update_human,
    squads::create_squad,
    squads::update_squad,
    squads::remove_squad,
    squads::add_member,
    squads::remove_member,
    settings::update_settings,
    tokens::issue_token,
    tokens::list_tokens,
    tokens::revoke_token,
}
