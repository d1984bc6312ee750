use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::*;

fn written(items: &[Item]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut writer = Writer::new(&mut file, FORMAT, Timestamp::from_millis(1)).unwrap();
    for item in items {
        writer.item(item).unwrap();
    }
    writer.finish().unwrap();
    file
}

fn read(file: impl BufRead) -> Result<Vec<Item>, ArchiveError> {
    Reader::new(file)?.collect()
}

fn plain_item() -> Item {
    let key = Key { partition: "p".into(), sort: "s".into() };
    Item { key, version: Version(1), data: "{}".into(), text: None, due: None, expires: None }
}

fn items() -> impl Strategy<Value = Vec<Item>> {
    let text = || prop::collection::vec(any::<char>(), 1..20).prop_map(String::from_iter);
    let instant = || prop::option::of((0..1_u64 << 46).prop_map(Timestamp::from_millis));
    let parts =
        (text(), text(), any::<u64>(), text(), prop::option::of(text()), instant(), instant());
    let item = parts.prop_map(|(partition, sort, version, field, text, due, expires)| Item {
        key: Key { partition, sort },
        version: Version(version),
        data: serde_json::json!({"z": field, "a": version}).to_string(),
        text,
        due,
        expires,
    });
    prop::collection::vec(item, 0..5)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_items_come_back_as_they_were(items in items()) {
        prop_assert_eq!(read(&written(&items)[..]).unwrap(), items);
    }

    #[test]
    fn what_git_and_editors_do_to_a_file_changes_nothing(items in items()) {
        let file = String::from_utf8(written(&items)).unwrap();
        let windows = file.replace('\n', "\r\n");
        for file in [file, windows] {
            let bare = file.trim_end();
            for saved in [bare, &file, &format!("{file}\n \r\n"), &format!("\u{feff}{file}")] {
                prop_assert_eq!(&read(saved.as_bytes()).unwrap(), &items);
            }
        }
    }

    #[test]
    fn a_file_that_is_cut_off_anywhere_is_refused(items in items(), at: Index) {
        let file = written(&items);
        let outcome = read(&file[..at.index(file.len() - 1)]);
        prop_assert!(matches!(outcome, Err(ArchiveError::CutOff(_) | ArchiveError::Foreign)));
    }

    #[test]
    fn a_file_with_any_byte_changed_is_refused(items in items(), at: Index, flip in 1..=u8::MAX) {
        let mut file = written(&items);
        file.pop();
        *at.get_mut(&mut file) ^= flip;
        prop_assert!(read(&file[..]).is_err());
    }

    #[test]
    fn a_file_with_a_line_lost_doubled_or_moved_is_refused(items in items(), a: Index, b: Index) {
        let file = written(&items);
        let lines: Vec<_> = file.split_inclusive(|byte| *byte == b'\n').collect();
        let (a, b) = (a.index(lines.len()), b.index(lines.len()));
        let [mut lost, mut doubled, mut moved] = [(); 3].map(|()| lines.clone());
        lost.remove(a);
        doubled.insert(b, lines[a]);
        moved.swap(a, b);
        for changed in [lost, doubled, moved].into_iter().filter(|changed| *changed != lines) {
            prop_assert!(read(&changed.concat()[..]).is_err());
        }
    }
}

#[test]
fn the_largest_item_fits_on_a_line_however_it_is_escaped() {
    let text = Some("\u{1}".repeat(MAX_ITEM_BYTES - plain_item().size()));
    let items = [Item { text, ..plain_item() }];
    assert!(read(&written(&items)[..]).unwrap() == items);
}

#[test]
fn an_item_that_no_table_would_take_is_refused_despite_a_good_checksum() {
    let too_large = Item { text: Some("x".repeat(MAX_ITEM_BYTES)), ..plain_item() };
    let no_key = Item { key: Key { partition: "p".into(), sort: String::new() }, ..plain_item() };
    for item in [too_large, no_key] {
        assert!(matches!(read(&written(&[item])[..]), Err(ArchiveError::Damaged { line: 2, .. })));
    }
}

#[test]
fn a_line_without_end_is_refused_without_being_read() {
    let endless = (&b"{\"squadpost_export\":1}\n"[..]).chain(io::repeat(b'x'));
    let outcome = read(io::BufReader::new(endless));
    assert!(matches!(outcome, Err(ArchiveError::Damaged { line: 2, .. })));
}

#[test]
fn a_newer_format_is_known_by_its_number() {
    let file = b"{\"squadpost_export\":99,\"compression\":\"zstd\"}\n";
    assert!(matches!(read(&file[..]), Err(ArchiveError::Newer(99))));
}
