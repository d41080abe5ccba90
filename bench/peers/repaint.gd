# Paints a square, a sixteenth of the picture, onto the WebP file $PICTURE.
extends SceneTree


func _init():
	var path := OS.get_environment("PICTURE")
	var picture := Image.load_from_file(path)
	picture.fill_rect(Rect2i(picture.get_size() / 4, picture.get_size() / 4), Color.CRIMSON)
	quit(picture.save_webp(path))
