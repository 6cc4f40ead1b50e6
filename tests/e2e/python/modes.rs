use std::{fs, os::unix::fs::PermissionsExt};

use super::{printed, python};
use crate::support::{Has, Project};

fn project() -> Project {
    let project = Project::new();
    project.write("d/run.sh", "echo hi\n").write("d/private", "dummy\n");
    for (path, mode) in [("d/run.sh", 0o755), ("d/private", 0o600), ("d", 0o750)] {
        fs::set_permissions(project.folder.join(path), fs::Permissions::from_mode(mode)).unwrap();
    }
    project
}

fn mode(project: &Project, path: &str) -> u32 {
    project.folder.join(path).metadata().unwrap().permissions().mode() & 0o7777
}

#[test]
fn copies_and_archives_keep_their_modes() {
    let project = project();
    let code = "import pathlib, shutil, tarfile, zipfile\n\
        shutil.copytree('d', 'tree'); pathlib.Path('d').copy('path', preserve_metadata=True)\n\
        shutil.copytree('d', '/tmp/d', copy_function=shutil.copy); shutil.move('/tmp/d', 'moved')\n\
        archive = shutil.make_archive('/tmp/a', 'tar', '.', 'd')\n\
        shutil.unpack_archive(archive, 'tar', filter='tar')\n\
        archive = zipfile.ZipFile(shutil.make_archive('/tmp/a', 'zip', 'd'))\n\
        print(oct(archive.getinfo('run.sh').external_attr >> 16))\n\
        print(oct(tarfile.open('/tmp/b', 'w').gettarinfo(fileobj=open('d/private', 'rb')).mode))";
    assert_eq!(printed(python(&project, code)), "0o100755\n0o100600");
    for folder in ["tree", "path", "moved", "tar/d"] {
        let modes = ["", "run.sh", "private"].map(|it| mode(&project, &format!("{folder}/{it}")));
        assert_eq!(modes, [0o750, 0o755, 0o600], "{folder}");
    }
}

#[test]
fn modes_are_read_and_set() {
    let project = project();
    let code = "import os, pathlib, tempfile\n\
        print([os.access(it, os.X_OK) for it in ('d', 'd/run.sh', 'd/private', 'absent')])\n\
        print(sorted(oct(entry.stat().st_mode) for entry in os.scandir('d')))\n\
        os.chdir('d'); os.chmod('private', os.stat('private').st_mode | 0o111)\n\
        pathlib.Path('run.sh').chmod(0o444); print(os.access('run.sh', os.W_OK))\n\
        os.rename(tempfile.mkstemp()[1], 'file'); os.rename(tempfile.mkdtemp(dir='.'), 'folder')\n\
        os.close(os.open('file', os.O_CREAT | os.O_WRONLY, 0o700))\n\
        with open('open', 'w') as file: os.fchmod(file.fileno(), 0o640)";
    let expected = "[True, True, False, False]\n['0o100600', '0o100755']\nFalse";
    assert_eq!(printed(python(&project, code)), expected);
    let modes = ["d/private", "d/run.sh", "d/file", "d/folder", "d/open"];
    assert_eq!(modes.map(|path| mode(&project, path)), [0o711, 0o444, 0o600, 0o700, 0o640]);
}

#[test]
fn a_mode_that_would_prevent_an_undo_is_refused_but_stops_no_extraction() {
    let project = project();
    let refused = python(&project, "import os; os.chmod('d', 0o555)").exits(1);
    (refused.stdout + &refused.stderr).has("PermissionError").has("u+rwx");
    let code = "import tarfile\nfolder = tarfile.TarInfo('locked')\n\
        folder.type, folder.mode = tarfile.DIRTYPE, 0o2555\n\
        with tarfile.open('/tmp/a', 'w') as archive: archive.addfile(folder)\n\
        tarfile.open('/tmp/a', errorlevel=2).extractall(filter='fully_trusted')";
    printed(python(&project, code));
    assert_eq!(["d", "locked"].map(|path| mode(&project, path)), [0o750, 0o755]);
}
