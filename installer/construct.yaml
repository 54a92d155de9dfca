# For conda's constructor. build.py copies this folder, adds the wheels and icons, and runs it.
# The installer holds Python from conda-forge. All else is in wheels, which finish.py installs.
{% set file = environ["LMSTUDIO_INSTALLER"] %}
name: LanguageModelStudio
version: "{{ environ['LMSTUDIO_VERSION'] }}"
uninstall_name: Language Model Studio  # [win]
company: Language Model Studio
license_file: LICENSE
installer_filename: "{{ file }}.sh"  # [linux]
installer_filename: "{{ file }}.pkg"  # [osx]
installer_filename: "{{ file }}.exe"  # [win]
installer_type: sh  # [linux]
installer_type: pkg  # [osx]
installer_type: exe  # [win]

channels:
  - "{{ environ['LMSTUDIO_CHANNEL'] }}"
  - conda-forge
# The installer does not give away the folder that it was built in.
channels_remap:
  - src: "{{ environ['LMSTUDIO_CHANNEL'] }}"
    dest: file:///lmstudio-lab
specs:
  - lmstudio-wheels
  - python 3.11.*
  - pip
  - menuinst >=2.4  # [not linux]
  # Qt needs these on X11. Many desktops lack them, and only an administrator could add them.
  - xcb-util-cursor  # [linux]
  - xcb-util-keysyms  # [linux]
  - xcb-util-wm  # [linux]
# The oldest systems that the wheels of Qt and torch run on.
virtual_specs:  # [not win]
  - __glibc >=2.34  # [linux]
  - __osx >=14  # [osx]

extra_files:
  - finish.py: installer/finish.py
  - start.py: installer/start.py
  - shortcuts.py: installer/shortcuts.py
  - uninstall.py: installer/uninstall.py  # [not win]
  - uninstall.sh: uninstall.sh  # [linux]
  - uninstall.sh: uninstall.command  # [osx]
  - menu.json: Menu/lmstudio.json
  - icon.svg: Menu/lmstudio.svg  # [linux]
  - icon.icns: Menu/lmstudio.icns  # [osx]
  - icon.ico: Menu/lmstudio.ico  # [win]
post_install: post_install.sh  # [not win]
post_install: post_install.bat  # [win]

# Never the folder of the user's autosaves, and on Windows short enough for torch's paths.
default_prefix: "$HOME/.local/opt/lmstudio-lab"  # [linux]
default_prefix: '%LOCALAPPDATA%\Programs\lmstudio-lab'  # [win]
default_prefix_domain_user: '%LOCALAPPDATA%\Programs\lmstudio-lab'  # [win]
default_prefix_all_users: '%PROGRAMFILES%\lmstudio-lab'  # [win]
default_location_pkg: Library  # [osx]
pkg_name: lmstudio-lab  # [osx]
pkg_domains:  # [osx]
  enable_anywhere: false  # [osx]
  enable_currentUserHome: true  # [osx]
reverse_domain_identifier: org.lmstudio-lab  # [osx]
check_path_spaces: false

# The user's own Python and conda are left as they are.
initialize_conda: false
register_envs: false
register_python: false  # [win]

icon_image: icon.png  # [win]
welcome_image: ""  # [osx]
welcome_text: ""  # [osx]
readme_text: A desktop app for seeing how language models work.  # [osx]
conclusion_text: Language Model Studio is now among your applications.
