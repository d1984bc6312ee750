//! Any text is a backlog or an error, whatever its line ends, and each item follows what it waits for.

#![no_main]

use libfuzzer_sys::fuzz_target;
use squadpost_team::backlog;

fuzz_target!(|text: &str| {
    let items = backlog::read(text).ok();
    if !text.contains('\r') {
        assert_eq!(backlog::read(&text.replace('\n', "\r\n")).ok(), items);
    }
    let mut opened = Vec::new();
    for item in items.into_iter().flatten() {
        assert!(!item.title.trim().is_empty() && !item.title.contains('\n'), "{item:?}");
        assert!(item.after_items.iter().all(|place| opened.contains(place)), "{item:?}");
        opened.push(item.place);
    }
});
