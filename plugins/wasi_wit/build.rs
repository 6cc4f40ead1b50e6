fn main() {
    // Making a component would drop every interface that the module does not call.
    println!("cargo::rustc-link-arg=--skip-wit-component");
}
