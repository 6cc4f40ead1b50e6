//! Saved copies.

use std::{fs, io::ErrorKind, path::PathBuf};

use super::{Site, history};
use crate::Store;

fn packs(store: &Store) -> Vec<PathBuf> {
    store.folder().read_dir().unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn size(store: &Store) -> u64 {
    packs(store).iter().map(|pack| pack.metadata().unwrap().len()).sum()
}

fn noise(length: usize) -> Vec<u8> {
    let (mut bytes, mut rng) = (vec![0; length], fastrand::Rng::with_seed(1));
    rng.fill(&mut bytes);
    bytes
}

#[test]
fn fifty_small_edits_of_a_large_file_store_little_more_than_the_file() {
    let (site, mut content) = (Site::new(&[]), noise(10_000_000));
    let mut digests = Vec::new();
    for edit in 0..50 {
        // A word of another length shifts all that follows.
        content.splice(edit * 190_000..edit * 190_000 + 3, *b"longer");
        digests.push(site.destination.store.save(&content).unwrap());
    }
    assert!(size(&site.destination.store) < 15_000_000, "{}", size(&site.destination.store));
    assert!(Store::new(site.destination.store.folder()).read(&digests[49]).unwrap() == content);
}

#[test]
fn many_files_go_into_one_pack_and_can_be_undone() {
    let site = Site::new(&[]);
    let steps: Vec<_> = (0..300).map(|n| format!("write {n} {n}")).collect();
    let changes = site.run(&steps.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!((site.tree().len(), packs(&site.destination.store).len()), (300, 1));
    site.undo(&history(&[changes]));
    assert_eq!(site.tree().len(), 0);
}

#[test]
fn two_writers_share_a_store_and_each_others_copies() {
    let site = Site::new(&[]);
    let [first, second] = [(); 2].map(|()| Store::new(site.state.join("copies")));
    assert!(!first.folder().exists());
    first.save(&noise(300_000)).unwrap();
    second.save(&noise(300_000)).unwrap();
    let digests = [first.save(b"first").unwrap(), second.save(b"second").unwrap()];
    assert_eq!(second.read(&digests[0]).unwrap(), b"first");
    assert_eq!(first.read(&digests[1]).unwrap(), b"second");
    assert!(packs(&first).len() == 2 && size(&first) < 310_000);
}

#[test]
fn a_pack_is_read_however_its_end_is_torn_and_what_is_lost_is_saved_again() {
    let site = Site::new(&[]);
    let store = &site.destination.store;
    let kept = store.save(b"kept").unwrap();
    let (whole, pack) = (size(store) as usize, packs(store).remove(0));
    let lost = store.save(b"lost").unwrap();
    let bytes = fs::read(&pack).unwrap();
    for end in whole..bytes.len() {
        for tail in [0, bytes.len() - end] {
            packs(store).iter().for_each(|pack| fs::remove_file(pack).unwrap());
            fs::write(&pack, [&bytes[..end], &vec![0; tail]].concat()).unwrap();
            let later = Store::new(store.folder());
            assert_eq!(later.read(&kept).unwrap(), b"kept");
            assert_eq!(later.read(&lost).unwrap_err().kind(), ErrorKind::InvalidData);
            later.save(b"lost").unwrap();
            assert_eq!(Store::new(store.folder()).read(&lost).unwrap(), b"lost");
        }
    }
}

#[test]
fn a_pack_of_a_newer_format_is_named() {
    let site = Site::new(&[]);
    let digest = site.destination.store.save(b"a").unwrap();
    fs::write(site.state.join("copies/new.pack"), "paddock pack 2\n").unwrap();
    let error = Store::new(site.state.join("copies")).read(&digest).unwrap_err().to_string();
    assert!(error.contains("new.pack") && error.contains("newer format"), "{error}");
}
