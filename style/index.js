import './base.css';
import './documents.css';
import './variables.css';
