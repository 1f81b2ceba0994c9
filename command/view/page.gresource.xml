<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/gpufft/view">
    <file>controls.js</file>
    <file>dom.js</file>
    <file>figures.js</file>
    <file>histogram.js</file>
    <file>icon.svg</file>
    <file>index.html</file>
    <file>main.js</file>
    <file>numbers.js</file>
    <file>picture.js</file>
    <file>scales.js</file>
    <file>server.js</file>
    <file>side.js</file>
    <file>style.css</file>
  </gresource>
</gresources>
